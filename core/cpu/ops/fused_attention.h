#pragma once

#include "core/ops/copy.h"
#include "core/ops/nn/attention.h"

namespace tract::ops {

/// An f32 `Attention` that reads and writes through the slices and transposes around it.
class FusedAttention : public Op {
 public:
  /// How each operand is read from the node's input, and how the result lies in the node's output.
  struct Layout {
    std::vector<Walk> operands;
    Walk result;
    Dims output;
  };

  FusedAttention(std::shared_ptr<const Attention> attention, Layout layout)
      : attention(std::move(attention)), layout(std::move(layout)) {}
  std::string name() const override { return "FusedAttention"; }
  Attributes attributes() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  bool has_eval() const override { return false; }
  std::unique_ptr<Kernel> prepare(const Preparation& preparation) const override;
  Dim multiply_adds(const Facts& in, const Facts& out) const override;
  OpPtr bind(const Bindings& bindings) const override;

  const std::shared_ptr<const Attention> attention;
  const Layout layout;
};

}  // namespace tract::ops
