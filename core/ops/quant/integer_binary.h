#pragma once

#include "core/kernels/integer/rescale.h"
#include "core/ops/math/functions.h"
#include "core/ops/quant/quantize.h"

namespace tract::ops {

/// A function of two quantised elements, which broadcast: in TFLite's fixed-point arithmetic, or `in_f32` between
/// `Dequantize` and a `Quantize` with ties to even.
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

  /// The result stays within `range`. A comparison ignores both. Only Add and Mul can be `in_f32`.
  IntegerBinary(BinaryFn fn, Quantisation x, Quantisation y, Quantisation result, std::pair<int32_t, int32_t> range,
                bool in_f32 = false);
  std::string name() const override;
  Attributes attributes() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  bool is_elementwise() const override { return true; }
  void eval(const Tensors& in, Tensors& out) const override;

  /// For one pair of stored integers.
  int32_t combine(int32_t a, int32_t b) const;

  const BinaryFn fn;
  const Quantisation x, y, result;
  const std::pair<int32_t, int32_t> range;
  const bool in_f32;
  const Arithmetic arithmetic;

 private:
  /// On operands less their zero points, and without the result's.
  int32_t apply(int32_t a, int32_t b) const;
};

/// The scales and the zero points of an op's tensors, which have one of each.
Attributes attributes_of(std::initializer_list<Quantisation> tensors);

}  // namespace tract::ops
