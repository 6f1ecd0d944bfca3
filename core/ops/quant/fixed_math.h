#pragma once

#include <array>
#include <optional>

#include "core/base/function_ref.h"
#include "core/kernels/integer/rescale.h"

// The functions of fixed-point numbers that TFLite's integer ops are defined by.
namespace tract::ops::fixed_point {

using kernels::FixedFactor;

/// x * 2^shift, saturated to 32 bits.
int32_t shift_saturating(int32_t x, int shift);

/// exp(x), as a fraction of 31 bits, for x <= 0 with 26 bits of fraction.
int32_t exp_of_negative(int32_t x);
/// 1 / x for x > 0, whose point lies after `integer_bits` of its 31 bits.
FixedFactor reciprocal(int32_t x, int integer_bits);
/// 1 / sqrt(x) of an integer. 0 counts as 1.
FixedFactor inverse_root(int32_t x);

/// A function of a 16-bit integer, by straight lines between 513 points.
class InterpolatedFunction {
 public:
  /// `function` is sampled in the arithmetic of `Real`. Its results are stored with a zero point of 0.
  template <class Real>
  InterpolatedFunction(float scale, int64_t zero_point, float result_scale, FunctionRef<Real(Real)> function);

  int32_t operator()(int32_t x) const;

 private:
  std::array<int16_t, 513> points_{};
};

/// Sigmoid or tanh of 16-bit integers of that scale, as a fraction of 15 bits.
class ShortSigmoid {
 public:
  explicit ShortSigmoid(float scale);

  int32_t sigmoid(int32_t x) const;
  int32_t tanh(int32_t x) const;

 private:
  /// In steps of 1 / 12288.
  int32_t argument(int32_t x) const;
  /// sigmoid(x / 2^bits / 24) * 2^(16 + bits) for x >= 0, or nothing beyond the last point.
  std::optional<int32_t> interpolated(int32_t x, int bits) const;

  int32_t multiplier_;
  int shift_ = 0;
  std::array<int32_t, 256> points_{};
};

}  // namespace tract::ops::fixed_point
