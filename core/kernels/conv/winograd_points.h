#pragma once

// The coefficients of Winograd's minimal filtering with n points: 0, pairs of ±p, and infinity, in that order.
// A kernel of r taps then gives n - r + 1 outputs for n multiplications.

#include <array>
#include <cstddef>

namespace tract::kernels::winograd {

inline constexpr size_t kMaxPoints = 10;
inline constexpr size_t kMaxPairs = kMaxPoints / 2 - 1;

/// The positive point of each pair. They are exact in binary, and were picked among such for the least rounding.
constexpr std::array<double, kMaxPairs> pairs_of(size_t points) {
  switch (points) {
    case 4: return {1};
    case 6: return {0.65625, 1.53125};
    case 8: return {1, 2, 0.5};
    default: return {0.4375, 0.8125, 1.25, 2.25};
  }
}

/// By how much an axis of that many points multiplies the rounding error of a plain sum (root mean square).
constexpr double error_growth(size_t points) {
  constexpr std::array<double, kMaxPoints / 2 + 1> kGrowth = {1, 1, 1.3, 2.2, 4.5, 10};
  return kGrowth[points / 2];
}

template <size_t N>
struct Coefficients {
  static constexpr size_t kPairs = N / 2 - 1;

  constexpr Coefficients() {
    const auto p = pairs_of(N);
    for (size_t left_out = 0; left_out <= kPairs; ++left_out) {
      std::array<double, kPairs + 2> product = {1};
      for (size_t pair = 0; pair < kPairs; ++pair) {
        if (pair == left_out) continue;
        for (size_t i = kPairs; i > 0; --i) product[i] = product[i - 1] - product[i] * p[pair] * p[pair];
        product[0] *= -p[pair] * p[pair];
      }
      double at_point = 0;
      const double square = left_out < kPairs ? p[left_out] * p[left_out] : 0;
      for (size_t i = kPairs + 1; i-- > 0;) {
        vanishing[left_out][i] = static_cast<float>(product[i]);
        at_point = at_point * square + product[i];
      }
      weight[left_out] = static_cast<float>(1 / (left_out < kPairs ? 2 * square * at_point : at_point));
    }
    for (size_t pair = 0; pair < kPairs; ++pair) {
      double value = 1;
      for (size_t i = 0; i < N; ++i, value *= p[pair]) power[pair][i] = static_cast<float>(value);
    }
  }

  /// [j]: the monic polynomial in x², from its constant term up, that vanishes at every pair but j.
  /// The last vanishes at all of them.
  float vanishing[kPairs + 1][kPairs + 1] = {};
  /// Lagrange's weight for each pair, and last for the point 0.
  float weight[kPairs + 1] = {};
  float power[kPairs][N] = {};
};

template <size_t N>
inline constexpr Coefficients<N> kCoefficients;

}  // namespace tract::kernels::winograd
