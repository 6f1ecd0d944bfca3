#pragma once

#include "core/ops/quant/fixed_math.h"
#include "core/ops/quant/quantize.h"

namespace tract::ops {

/// softmax(beta * x) over the last axis in TFLite's fixed-point arithmetic. The results fill their type: from its least
/// value on for 8-bit inputs, and from 0 on for i16.
class IntegerSoftmax : public Op {
 public:
  IntegerSoftmax(Quantisation x, float beta, Type result);
  std::string name() const override { return "IntegerSoftmax"; }
  Attributes attributes() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  AxisMap axis_map(size_t input, const Facts& in, const Facts& out) const override;
  /// Allocates nothing, so it needs no kernel.
  void eval(const Tensors& in, Tensors& out) const override;

  const Quantisation x;
  const float beta;
  const Type result;

 private:
  template <class From, class To>
  void row_of_bytes(std::span<const From> in, To* out) const;
  void row_of_shorts(std::span<const int16_t> in, int16_t* out) const;

  /// By an element's distance below the greatest of its row. They have 31 bits of fraction for bytes, and 15 for i16.
  std::vector<int32_t> exponentials_;
  /// For i16: 1 / (1 + x) on [0, 1].
  std::optional<fixed_point::InterpolatedFunction> reciprocal_;
};

}  // namespace tract::ops
