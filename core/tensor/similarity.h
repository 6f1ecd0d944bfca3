#pragma once

#include "core/tensor/tensor.h"

namespace tract {

/// How alike two tensors are as a whole. It holds sums, so that the samples of a data set can be added up.
struct Similarity {
  /// Of two tensors of real numbers with as many elements. Equal infinities, and two NaNs, are left out.
  static Similarity of(const Tensor& got, const Tensor& want);

  /// 1 if both are all zeros, and 0 if only one is.
  double cosine() const;
  /// The root mean square of the error, over the reference's.
  double relative_error() const;
  /// The signal-to-quantisation-noise ratio, in decibels. It is infinite for equal tensors.
  double sqnr() const;
  /// The factor that takes the reference nearest to the other tensor.
  double gain() const { return products / want_squares; }

  Similarity& operator+=(const Similarity& other);

  double got_squares = 0, want_squares = 0, products = 0, error_squares = 0;
  int64_t elements = 0;
  /// The NaNs and infinities that the other side does not have. Any of them makes the error infinite.
  int64_t non_finite_off = 0;
};

}  // namespace tract
