#pragma once

// How a wide integer is brought to another scale, one value at a time. Plain evaluation is built on this, and the
// vector kernels give the same bits.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace tract::kernels {

/// a * b / 2^31, to nearest with ties upwards: the product of two fractions of 31 bits.
constexpr int32_t multiply_high(int32_t a, int32_t b) {
  return static_cast<int32_t>(std::min<int64_t>((int64_t{a} * b + (int64_t{1} << 30)) >> 31, INT32_MAX));
}

/// x / 2^shift, to nearest with ties away from zero. `shift` is below 63.
constexpr int32_t shift_rounding(int32_t x, int shift) {
  return shift == 0 ? x : static_cast<int32_t>((x + (int64_t{1} << (shift - 1)) - (x < 0 ? 1 : 0)) >> shift);
}

/// A real factor as mantissa * 2^(exponent - 31).
struct FixedFactor {
  /// The mantissa's magnitude is at least 2^30, or it is 0 for a factor too small to matter.
  static FixedFactor of(double factor);

  /// Rounds twice: the product to 31 bits, and then its shift. What overflows 32 bits before the product wraps.
  constexpr int32_t times(int32_t x) const {
    const auto raised = static_cast<int32_t>(static_cast<uint32_t>(x) << std::clamp(exponent, 0, 31));
    return shift_rounding(multiply_high(raised, mantissa), std::clamp(-exponent, 0, 62));
  }
  /// For `x` of up to 48 bits. Cuts the mantissa to 16 bits, and rounds once with ties upwards.
  int32_t times_wide(int64_t x) const;
  /// The mantissa as a fraction of 15 bits.
  constexpr int32_t short_mantissa() const { return mantissa < 0x7FFF0000 ? (mantissa + (1 << 15)) >> 16 : 0x7FFF; }

  int32_t mantissa = 0;
  int exponent = 0;
};

enum class Rounding : uint8_t {
  /// `FixedFactor::times`.
  Fixed,
  /// `FixedFactor::times_wide`.
  FixedWide,
  /// A product in f64, with ties away from zero.
  F64,
  /// A product in f32, with ties to even.
  F32,
};

/// A factor in the forms that the roundings take.
struct Factor {
  Factor(double real) : real(real), fixed(FixedFactor::of(real)) {}
  Factor(FixedFactor fixed);

  double real;
  FixedFactor fixed;
};

/// From sums to stored integers: round(sum * factor) + zero_point, kept within [low, high].
struct Requantisation {
  const Factor& factor(size_t channel) const { return factors[factors.size() == 1 ? 0 : channel]; }
  /// For `count` sums of one channel, which lie `stride` apart. They are replaced.
  void apply(size_t channel, int64_t* sums, size_t count, size_t stride) const;

  Rounding rounding = Rounding::Fixed;
  /// One, or one for each channel.
  std::vector<Factor> factors;
  int32_t zero_point = 0;
  int32_t low = 0;
  int32_t high = 0;
};

}  // namespace tract::kernels
