#pragma once

#include <array>

#include "core/tensor/tensor.h"

namespace tract {

/// How the elements of a tensor of real numbers are spread.
struct Distribution {
  static Distribution of(const Tensor& tensor);

  int64_t elements = 0, zeros = 0, nans = 0, infinities = 0;
  /// Of the finite elements; 0 if there are none.
  double min = 0, max = 0, mean = 0, deviation = 0;
  /// The finite elements that f16 would turn into infinities, and those that it would turn into zeros.
  int64_t f16_overflows = 0, f16_underflows = 0;
  /// Equal steps from `min` to `max`.
  std::array<int64_t, 32> histogram{};
};

}  // namespace tract
