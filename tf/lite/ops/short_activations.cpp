#include "tf/lite/ops/short_activations.h"

#include <algorithm>
#include <cstdlib>

#include "core/kernels/integer/rescale.h"

namespace tract::lite {
namespace {

constexpr int32_t kAlmostOne = INT16_MAX;

// Of two numbers whose bits of fraction add up to 15 more than the result's.
int32_t times(int32_t a, int32_t b) { return (a * b + (1 << 14)) >> 15; }

int32_t saturated(int32_t x) { return std::clamp<int32_t>(x, INT16_MIN, INT16_MAX); }

// exp(-x) for x > 0: a Taylor series around -1/8 for its part below 1/4, times a factor for each higher bit.
int32_t falling_exp(int32_t x, int integer_bits) {
  constexpr int32_t kAtCentre = 28918, kThird = 10923;
  constexpr int32_t kFactors[] = {25520, 19875, 12055, 4435, 600, 11};  // exp(-1/4), exp(-1/2) ... exp(-8)
  const int quarter_bits = 13 - integer_bits;
  const int32_t rest = ((x - 1) & ((1 << quarter_bits) - 1)) + 1, quarters = (x - rest) >> quarter_bits;
  if (quarters >> std::size(kFactors) != 0) return 0;
  const int32_t d = (1 << 12) - (rest << integer_bits), d2 = times(d, d);
  const int32_t cubic = times(kernels::shift_rounding(times(d2, d2), 2) + times(d2, d), kThird);
  int32_t result = saturated(kAtCentre + times(kAtCentre, d + kernels::shift_rounding(cubic + d2, 1)));
  for (size_t bit = 0; bit < std::size(kFactors); ++bit)
    result = times(result, (quarters >> bit & 1) != 0 ? kFactors[bit] : 1 << 15);
  return result;
}

// 2 / (1 + x) with 13 bits of fraction, by Newton's iteration from 48/17 - 32/17 * (1 + x) / 2.
int32_t twice_reciprocal(int32_t x) {
  const int32_t half = (x + kAlmostOne + 1) / 2;
  int32_t estimate = 23130 + times(half, -15420);
  for (int step = 0; step < 3; ++step) estimate += 4 * times(estimate, (1 << 13) - times(half, estimate));
  return estimate;
}

}  // namespace

int32_t short_sigmoid(int32_t x, int integer_bits) {
  if (x == 0) return 1 << 14;
  const int32_t upper = saturated(2 * twice_reciprocal(falling_exp(std::abs(x), integer_bits)));
  return x > 0 ? upper : kAlmostOne - upper;
}

int32_t short_tanh(int32_t x, int integer_bits) {
  if (x == 0) return 0;
  const int32_t upper = saturated(4 * (twice_reciprocal(falling_exp(std::abs(x), integer_bits + 1)) - (1 << 13)));
  return x > 0 ? upper : -upper;
}

}  // namespace tract::lite
