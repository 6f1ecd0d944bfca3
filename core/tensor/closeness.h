#pragma once

#include <optional>
#include <string>

#include "core/tensor/tensor.h"

namespace tract {

/// Bounds on an output as a whole, for models that lose precision on purpose.
struct LossGates {
  bool any() const { return min_cosine || min_sqnr || max_outliers_percent || min_agreement_percent; }

  std::optional<double> min_cosine;
  /// In decibels.
  std::optional<double> min_sqnr;
  /// Of the elements that are past the tolerance.
  std::optional<double> max_outliers_percent;
  /// Of the rows, over all samples, that have the reference's best class among their best `top_k`.
  std::optional<double> min_agreement_percent;
  int64_t top_k = 1;
};

/// An element passes if |got - want| <= atol + rtol * |want|. What is not set follows from the reference.
struct Tolerance {
  std::optional<double> atol;
  std::optional<double> rtol;
  /// If any is set, a check holds floats to these, and to the bound on each element only if that is set too.
  /// `compare_tensors` does not read them.
  LossGates gates = {};
};

struct Closeness {
  /// The bounds that were used.
  double atol = 0, rtol = 0;
  /// Why the elements could not be compared at all, such as shapes that differ.
  std::string mismatch;
  int64_t elements = 0;
  int64_t elements_off = 0;
  /// The row-major position of the element that is furthest past its bound.
  int64_t worst = 0;
  double max_absolute_error = 0, max_relative_error = 0;

  bool holds() const { return mismatch.empty() && elements_off == 0; }
};

Closeness compare_tensors(const Tensor& got, const Tensor& want, const Tolerance& tolerance = {});

}  // namespace tract
