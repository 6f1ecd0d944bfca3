#include "core/ops/quant/fixed_math.h"

#include <bit>
#include <cmath>

namespace tract::ops::fixed_point {
namespace {

using kernels::multiply_high;
using kernels::shift_rounding;

// `value` with that many bits of fraction.
int32_t fixed(double value, int bits) { return int32_t(std::lround(std::ldexp(value, bits))); }

// For -1/4 <= x < 0, by the Taylor series around -1/8. Both are fractions of 31 bits.
int32_t exp_near_zero(int32_t x) {
  const int32_t centre = fixed(std::exp(-0.125), 31), d = x + (1 << 28);
  const int32_t d2 = multiply_high(d, d), d3 = multiply_high(d2, d), d4 = multiply_high(d2, d2);
  const int32_t higher_terms = shift_rounding(multiply_high(shift_rounding(d4, 2) + d3, fixed(1. / 3, 31)) + d2, 1);
  return centre + multiply_high(centre, d + higher_terms);
}

}  // namespace

int32_t shift_saturating(int32_t x, int shift) {
  return int32_t(std::clamp<int64_t>(x * (int64_t{1} << std::min(shift, 31)), INT32_MIN, INT32_MAX));
}

int32_t exp_of_negative(int32_t x) {
  if (x == 0) return INT32_MAX;
  constexpr int32_t kQuarter = 1 << 24;
  const int32_t fraction = (x & (kQuarter - 1)) - kQuarter;
  int32_t result = exp_near_zero(shift_saturating(fraction, 5));
  // Each bit of the whole quarters has its factor.
  const int64_t quarters = (int64_t{fraction} - x) / kQuarter;
  for (int bit = 0; bit < 7; ++bit) {
    if ((quarters >> bit & 1) != 0) result = multiply_high(result, fixed(std::exp(-0.25 * (1 << bit)), 31));
  }
  return result;
}

FixedFactor reciprocal(int32_t x, int integer_bits) {
  const int zeros = std::countl_zero(uint32_t(x));
  // Newton's iteration for a divisor in [1/2, 1), with 29 bits of fraction.
  const auto divisor = int32_t((uint32_t(x) << zeros) >> 1);
  int32_t estimate = 1515870810 + multiply_high(divisor, -1010580540);  // 48/17 - 32/17 * divisor
  for (int step = 0; step < 3; ++step)
    estimate += shift_saturating(multiply_high(estimate, (1 << 29) - multiply_high(divisor, estimate)), 2);
  return {shift_saturating(estimate, 1), zeros - integer_bits};
}

FixedFactor inverse_root(int32_t x) {
  if (x <= 1) return {INT32_MAX, 0};
  int exponent = -11;
  for (; x >= 1 << 29; x /= 4) --exponent;
  for (; x < 1 << 27; x *= 4) ++exponent;
  // Newton's iteration, with 28 bits of fraction.
  const int32_t half = shift_rounding(x >> 1, 1);
  int32_t estimate = 1 << 28;
  for (int step = 0; step < 5; ++step) {
    const int32_t cube = shift_saturating(multiply_high(multiply_high(estimate, estimate), estimate), 6);
    estimate = shift_saturating(multiply_high(3 << 27, estimate) - multiply_high(half, cube), 3);
  }
  estimate = multiply_high(estimate, fixed(std::sqrt(0.5), 31));
  return {shift_saturating(estimate, std::max(exponent, 0)), std::min(exponent, 0)};
}

template <class Real>
InterpolatedFunction::InterpolatedFunction(float scale, int64_t zero_point, float result_scale,
                                           FunctionRef<Real(Real)> function) {
  const Real first = Real(scale) * Real(INT16_MIN - zero_point), last = Real(scale) * Real(INT16_MAX - zero_point);
  const Real step = (last - first) / 512;
  const Real steps_per_unit = 65536 / (Real(result_scale) * INT16_MAX - Real(result_scale) * INT16_MIN);
  const auto at = [&](Real x) { return function(x) * steps_per_unit; };
  const auto stored = [](Real y) { return int16_t(y > INT16_MIN ? std::min<Real>(y, INT16_MAX) : INT16_MIN); };
  for (int i = 0; i < 512; ++i) {
    const Real x = first + Real(i) * step, y = std::round(at(x));
    // Each point moves by half of the error in the middle of its line.
    const Real error = std::round((at(first + Real(i + 1) * step) + y) / 2) - std::round(at(x + step / 2));
    points_[i] = stored(std::isfinite(error) ? y - std::round(error / 2) : y);
  }
  points_.back() = stored(std::round(at(last)));
}

template InterpolatedFunction::InterpolatedFunction(float, int64_t, float, FunctionRef<float(float)>);
template InterpolatedFunction::InterpolatedFunction(float, int64_t, float, FunctionRef<double(double)>);

int32_t InterpolatedFunction::operator()(int32_t x) const {
  const int index = 256 + (x >> 7);
  const auto slope = int16_t(points_[index + 1] - points_[index]);
  return int16_t(points_[index] + ((slope * (x & 127) + 64) >> 7));
}

ShortSigmoid::ShortSigmoid(float scale) {
  double multiplier = std::min(scale * 12288., 65535.);
  for (; multiplier <= 32767. / 2 && shift_ <= 30; ++shift_) multiplier *= 2;
  multiplier_ = int32_t(multiplier);
  const auto sigmoid_at = [](double step) { return 65536 / (1 + std::exp(-step / 24)); };
  for (int i = 0; i < 255; ++i) {
    // Each point moves by half of the error in the middle of its lines.
    const double curvature = sigmoid_at(i - 1) - 2 * sigmoid_at(i) + sigmoid_at(i + 1);
    points_[i] = int32_t(std::lround(sigmoid_at(i) - curvature / 16));
  }
  points_.back() = UINT16_MAX;
}

int32_t ShortSigmoid::argument(int32_t x) const {
  return int32_t((int64_t{x} * multiplier_ + (int64_t{1} << shift_ >> 1)) >> shift_);
}

std::optional<int32_t> ShortSigmoid::interpolated(int32_t x, int bits) const {
  const int32_t index = x >> bits;
  if (index >= 255) return std::nullopt;
  return (points_[index] << bits) + (x - (index << bits)) * (points_[index + 1] - points_[index]);
}

int32_t ShortSigmoid::sigmoid(int32_t x) const {
  const int32_t at = argument(x), y = interpolated(std::abs(at), 9).value_or(0x7FFF << 10);
  return (at >= 0 ? y + 512 : (1 << 25) - y + 511) >> 10;
}

int32_t ShortSigmoid::tanh(int32_t x) const {
  const int32_t at = argument(x), y = interpolated(std::abs(at), 8).value_or(0xFFFF << 8) - (1 << 23);
  return (at >= 0 ? y + 128 : 127 - y) >> 8;
}

}  // namespace tract::ops::fixed_point
