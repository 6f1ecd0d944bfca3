#include "core/kernels/integer/rescale.h"

#include <cmath>

namespace tract::kernels {

FixedFactor FixedFactor::of(double factor) {
  if (!std::isfinite(factor)) return {INT32_MAX, 30};
  int exponent = 0;
  int64_t mantissa = std::llround(std::frexp(factor, &exponent) * 0x1p31);
  if (mantissa > INT32_MAX) {
    mantissa /= 2;
    ++exponent;
  }
  if (exponent < -31) return {};
  return {static_cast<int32_t>(mantissa), exponent};
}

int32_t FixedFactor::times_wide(int64_t x) const {
  const int shift = std::max(15 - exponent, 1);
  const uint64_t product = static_cast<uint64_t>(x) * static_cast<uint64_t>(short_mantissa());
  return static_cast<int32_t>(static_cast<int64_t>(product + (uint64_t{1} << (shift - 1))) >> shift);
}

Factor::Factor(FixedFactor fixed) : real(std::ldexp(fixed.mantissa, fixed.exponent - 31)), fixed(fixed) {}

void Requantisation::apply(size_t channel, int64_t* sums, size_t count, size_t stride) const {
  const auto each = [&](auto scaled) {
    for (size_t i = 0; i < count * stride; i += stride) {
      const double stored = static_cast<double>(scaled(sums[i])) + zero_point;
      sums[i] = static_cast<int64_t>(stored > low ? std::min<double>(stored, high) : low);
    }
  };
  const double real = factor(channel).real;
  const FixedFactor fixed = factor(channel).fixed;
  switch (rounding) {
    case Rounding::Fixed: return each([&](int64_t sum) { return fixed.times(static_cast<int32_t>(sum)); });
    case Rounding::FixedWide: return each([&](int64_t sum) { return fixed.times_wide(sum); });
    case Rounding::F64: return each([&](int64_t sum) { return std::round(static_cast<double>(sum) * real); });
    case Rounding::F32:
      return each([&](int64_t sum) { return std::nearbyint(static_cast<float>(sum) * static_cast<float>(real)); });
  }
}

}  // namespace tract::kernels
