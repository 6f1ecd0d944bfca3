#pragma once

#include "core/kernels/integer/rescale.h"
#include "core/ops/math/functions.h"
#include "core/ops/quant/quantize.h"

namespace tract::ops {

/// A function of two quantised elements in TFLite's fixed-point arithmetic. The operands broadcast.
class IntegerBinary : public Op {
 public:
  /// The factors that follow from the scales.
  struct Arithmetic {
    /// For sums, differences and comparisons: each operand is shifted left, and brought to a common scale.
    int headroom = 0;
    kernels::FixedFactor x, y;
    kernels::FixedFactor result;
  };

  static bool supports(BinaryFn fn);

  /// The result stays within `range`. A comparison ignores both.
  IntegerBinary(BinaryFn fn, Quantisation x, Quantisation y, Quantisation result, std::pair<int32_t, int32_t> range);
  std::string name() const override;
  Attributes attributes() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  bool is_elementwise() const override { return true; }
  void eval(const Tensors& in, Tensors& out) const override;

  const BinaryFn fn;
  const Quantisation x, y, result;
  const std::pair<int32_t, int32_t> range;
  const Arithmetic arithmetic;

 private:
  /// On operands less their zero points, and without the result's.
  int32_t apply(int32_t a, int32_t b) const;
};

/// The scales and the zero points of an op's tensors, which have one of each.
Attributes attributes_of(std::initializer_list<Quantisation> tensors);

}  // namespace tract::ops
