#pragma once

#include "core/graph/op.h"
#include "core/kernels/attention.h"

namespace tract::ops {

/// (query, key, value), and perhaps a mask: softmax(scale * query key + mask) value, with the transposes around it.
/// For f32 and fixed shapes only.
class FusedAttention : public Op {
 public:
  /// `offsets` says where each input's first element lies.
  FusedAttention(kernels::AttentionShape layout, Ints offsets, Shape result)
      : layout(std::move(layout)), offsets(std::move(offsets)), result(std::move(result)) {}
  std::string name() const override { return "FusedAttention"; }
  Attributes attributes() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  bool has_eval() const override { return false; }
  std::unique_ptr<Kernel> prepare(const Preparation& preparation) const override;
  Dim multiply_adds(const Facts& in, const Facts& out) const override;

  const kernels::AttentionShape layout;
  const Ints offsets;
  const Shape result;
};

}  // namespace tract::ops
