#pragma once

#include "core/tensor/closeness.h"
#include "core/tensor/similarity.h"

namespace tract {

/// How one tensor compares with its expected value: by the tolerance, and where that fails, by its rounding noise.
struct Comparison {
  Comparison(const Tensor& got, const Tensor& want, const Tolerance& tolerance);

  int64_t elements_off() const { return closeness.elements_off - elements_within_noise; }
  double outliers_percent() const;
  bool holds() const;

  /// Records that element as the worst one.
  void point_at(int64_t position, const Tensor& got, const Tensor& want);
  /// For one that does not hold: the share of elements that are off, the worst, and the size of the error.
  std::string describe() const;
  /// "2 of 100 elements are past the tolerance, but within…". Empty if noise explains none.
  std::string describe_noise() const;

  /// By the tolerance alone.
  Closeness closeness;
  /// It has no elements unless both are real numbers of one shape.
  Similarity similarity;
  /// Whether gates for lossy models take the place of the bound on each element, and a line for each that it breaks.
  bool is_gated = false;
  std::vector<std::string> broken_gates;
  /// The elements past the tolerance that rounding explains, and how far it moved the floats among them at most.
  int64_t elements_within_noise = 0;
  double noise = 0;
  /// For an output: rounding explains every difference, but is so large that it would explain a fault too.
  bool is_drowned = false;
  /// The position and the two values of the worst element, if any is off.
  Ints worst;
  std::string got_text, want_text;
};

}  // namespace tract
