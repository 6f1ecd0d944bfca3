#pragma once

#include "core/cpu/ops/layer_kernel.h"

namespace tract::ops {

/// The lowered form of a convolution, product or pool: one sublayer, or a depthwise one with pointwise ones around it.
/// An operand has as many elements as the result, or as one of its pixels.
class FusedLayer : public Op {
 public:
  FusedLayer(std::vector<Sublayer> sublayers, LayerSlots slots) : sublayers(std::move(sublayers)), slots(slots) {}
  std::string name() const override;
  Attributes attributes() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  bool settles_at_once() const override { return true; }
  bool has_eval() const override { return false; }
  std::unique_ptr<Kernel> prepare(const Preparation& preparation) const override;
  Dim multiply_adds(const Facts& in, const Facts& out) const override;
  Tensors parameters() const override;

  /// Whether it leaves part of its output unset, for the next layer to fill.
  bool is_unfinished(const Fact& x) const;

  const std::vector<Sublayer> sublayers;
  const LayerSlots slots;
};

}  // namespace tract::ops
