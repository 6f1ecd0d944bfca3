#pragma once

#include <optional>
#include <string>

#include "core/tensor/tensor.h"

namespace tract {

/// An element passes if |got - want| <= atol + rtol * |want|. What is not set follows from the reference.
struct Tolerance {
  std::optional<double> atol;
  std::optional<double> rtol;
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
