#pragma once

// Winograd's inner product, for CPUs whose vector adders work beside their multipliers:
//
//   a0 b0 + a1 b1 = (a0 + b1) (a1 + b0) - a0 a1 - b0 b1
//
// The last two terms, the cross terms, belong to the row alone and to the column alone. So two steps of the depth take
// two additions and one multiply-add, and the free multiplier does a third step plainly. An output still depends on
// nothing but its own row and column. docs/kernels.md has the bounds on its error.

#include <cstddef>

#include "core/kernels/matmul.h"

namespace tract::kernels {

/// The depth goes in groups: a pair with sums, a plain step, a pair with differences, and a plain step. The cross terms
/// of the two pairs have opposite signs, so those of a positive row do not pile up. What is left over is plain.
inline constexpr size_t kInnerProductGroup = 6;

/// A deep product goes through all its panels in slabs of the depth, so that a block of rows and two panels' share of
/// the weights stay in L2. Each slab is a product of its own, with its own scales and cross terms.
struct DepthSlabs {
  explicit DepthSlabs(size_t depth)
      : depth(depth),
        count(divide_up(depth, tuning::kInnerProductSlab)),
        size(round_up(divide_up(depth, count), kInnerProductGroup)) {}

  Interval operator[](size_t index) const { return part_of(depth, index, count, kInnerProductGroup); }

  size_t depth;
  size_t count;
  size_t size;  ///< at most
};

/// Whether it is faster on this CPU than `multiply`. It is right on any.
bool inner_product_pays(const PanelLayout& layout, size_t rows);

/// What the product needs to know of its right-hand side.
struct ColumnTerms {
  /// The RMS of a typical column. Each row is scaled to about the same, since a sum rounds away the smaller operand.
  float typical_weight = 0;
  /// The sums of the cross terms, in panels that have a row for each slab. A NaN starts each panel that must be
  /// multiplied plainly.
  const float* cross_sums = nullptr;
};

inline size_t cross_sum_floats(size_t depth, size_t padded_columns) { return DepthSlabs(depth).count * padded_columns; }

/// Fills `cross_sums`, and gives whether any panel suits the method.
bool survey_columns(const Panels& b, float typical_weight, float* cross_sums);

size_t inner_product_scratch_floats(const PanelLayout& layout, size_t rows);
/// Like `multiply`, for one batch, a depth of at least one group, and an addend other than `c`.
void multiply_by_inner_products(const Product& product, const Panels& b, ColumnTerms columns, float* scratch);

}  // namespace tract::kernels
