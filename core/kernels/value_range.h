#pragma once

#include <algorithm>
#include <cmath>
#include <initializer_list>

#include "core/kernels/matmul.h"

namespace tract::kernels {

/// The least and the greatest of some floats. Both are NaN if any of the floats may be.
struct ValueRange {
  static ValueRange unknown() { return {NAN, NAN}; }
  static ValueRange spanning(std::initializer_list<float> values) {
    const bool has_nan = std::ranges::any_of(values, [](float value) { return std::isnan(value); });
    return has_nan ? unknown() : ValueRange{std::min(values), std::max(values)};
  }

  float magnitude() const { return std::max(std::abs(low), std::abs(high)); }

  float low;
  float high;
};

/// The matrix must not be empty.
ValueRange range_of(const Matrix& matrix);

}  // namespace tract::kernels
