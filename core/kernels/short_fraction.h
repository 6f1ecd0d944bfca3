#pragma once

#include <cmath>

namespace tract::kernels {

/// Whether it is a multiple of 1/256. With such weights, sums of whole numbers are often exact.
inline bool is_short_fraction(double weight) {
  constexpr double kSteps = 256;
  return std::floor(weight * kSteps) == weight * kSteps;
}

}  // namespace tract::kernels
