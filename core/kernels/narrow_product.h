#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "core/kernels/matmul.h"

namespace tract::kernels {

/// A right-hand side with so few columns that a register tile would be largely padding. Its products are vectorised
/// along the depth instead: a vector holds one column, or two steps of the depth for half as many columns as it has
/// lanes.
class NarrowMatrix {
 public:
  /// `parts` are the matrix, one below the other. Its products have that many `taps`.
  NarrowMatrix(std::span<const Matrix> parts, size_t taps, const float* column_scale);

  /// Estimated cycles for each row of a product, if it has few enough columns.
  static std::optional<size_t> cycles_per_row(const PanelLayout& layout, size_t taps);

  /// Like the free function, for one batch.
  void multiply(const Product& product) const;

 private:
  Isa isa_ = current_isa();
  size_t tap_depth_;
  size_t columns_;
  bool is_paired_;
  AlignedFloats weights_;  ///< [tap][run of the depth][column][step], filled up with zeros
};

}  // namespace tract::kernels
