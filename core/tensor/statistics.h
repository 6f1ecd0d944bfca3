#pragma once

// Statistics of tensors of real numbers, for reports and checks.

#include "core/tensor/tensor.h"

namespace tract {

struct Statistics {
  /// Of the elements that are not NaN.
  double min = 0, max = 0;
  double mean = 0;
  int64_t nans = 0;
};

Statistics statistics_of(const Tensor& tensor);

/// 0 if no element is finite.
double largest_finite_magnitude(const Tensor& tensor);

}  // namespace tract
