#pragma once

// The f32 matrix product on one thread: pack the right-hand side into panels, then multiply.

#include <cstddef>
#include <limits>

#include "core/kernels/aligned_memory.h"
#include "core/kernels/isa.h"
#include "core/kernels/sizes.h"
#include "core/kernels/tuning.h"

namespace tract::kernels {

/// Floats at any alignment. Strides count floats; a transposed matrix has a `row_stride` of 1.
struct Matrix {
  const void* data = nullptr;
  size_t rows = 0;
  size_t columns = 0;
  size_t row_stride = 0;
  size_t column_stride = 1;

  /// The address of an element, which only unaligned loads may read.
  const float* at(size_t row, size_t column) const {
    return static_cast<const float*>(data) + row * row_stride + column * column_stride;
  }
  Matrix slice(Interval kept_columns) const {
    return {at(0, kept_columns.begin), rows, kept_columns.size(), row_stride, column_stride};
  }
  Matrix slice_rows(Interval kept) const {
    return {at(kept.begin, 0), kept.size(), columns, row_stride, column_stride};
  }
  Matrix transposed() const { return {data, columns, rows, column_stride, row_stride}; }
};

/// How the columns of a right-hand side are cut into panels. A panel is as wide as a register tile and holds its
/// rows one after another; the last is filled with zeros up to a whole vector.
struct PanelLayout {
  PanelLayout() = default;
  PanelLayout(size_t depth, size_t columns, Isa isa = current_isa());

  size_t padded_columns() const { return (columns + lanes - 1) & ~(lanes - 1); }
  /// Floats in all the panels.
  size_t size() const { return depth * padded_columns(); }
  /// How many panels have the usual width: all, or all but the last.
  size_t whole_panels() const { return columns == panels * width ? panels : panels - 1; }
  /// How many panels fit in that many bytes, but at least one.
  size_t panels_within(size_t bytes) const {
    return std::clamp<size_t>(bytes / sizeof(float) / std::max<size_t>(depth * width, 1), 1, panels);
  }
  /// Room, in whole cache lines, for any `count` consecutive panels.
  size_t floats_of_any(size_t count) const { return round_up(depth * (count * width + lanes), kLineFloats); }
  /// An estimate.
  size_t cycles_per_row() const {
    return (depth + tuning::kTileOverheadSteps) * padded_columns() / lanes / tuning::kMultiplyAddsPerCycle;
  }
  /// The columns of one panel. It starts `depth * begin` floats into the packed matrix.
  Interval panel(size_t index) const { return span({index, index + 1}); }
  /// The columns of consecutive panels.
  Interval span(Interval indices) const {
    return {indices.begin * width, indices.end == panels ? columns : indices.end * width};
  }
  /// The layout of consecutive panels.
  PanelLayout slice(Interval indices) const {
    PanelLayout part = *this;
    part.columns = span(indices).size();
    part.panels = indices.size();
    return part;
  }

  Isa isa = Isa::Baseline;
  size_t depth = 0;
  size_t columns = 0;
  size_t lanes = 1;
  size_t width = 0;      ///< of every panel but the last
  size_t tile_rows = 1;  ///< rows that are multiplied at once: cut work at multiples of this
  size_t panels = 0;
};

/// A packed right-hand side in memory that someone else owns.
struct Panels {
  PanelLayout layout;
  const float* data = nullptr;

  /// The matrix made of consecutive panels.
  Panels slice(Interval indices) const {
    return {layout.slice(indices), data + indices.begin * layout.width * layout.depth};
  }
};

/// Packs `b`, each column times its `column_scale` if there is one, into `layout.size()` floats at `to`.
Panels pack(const Matrix& b, const PanelLayout& layout, float* to, const float* column_scale = nullptr);

/// The same for a `b` that is only some rows of the matrix, from `first_row` on.
void pack_rows(const Matrix& b, size_t first_row, const PanelLayout& layout, float* to, const float* column_scale);

/// The floats may be unaligned.
bool all_finite(const void* floats, size_t count);

/// A packed right-hand side that owns its memory.
class PackedMatrix {
 public:
  explicit PackedMatrix(const Matrix& b, const float* column_scale = nullptr);

  const Panels& panels() const { return panels_; }

 private:
  AlignedFloats memory_;
  Panels panels_;
};

/// c = clamp(a b + bias + addend, min, max). NaNs pass through the clamp.
///
/// The bias is added to the finished sum. A sum that started from a large bias would round away its small terms.
struct Product {
  size_t rows = 0;
  const float* a = nullptr;
  size_t a_stride = 0;
  float* c = nullptr;
  size_t c_stride = 0;

  const float* bias = nullptr;    ///< one per column
  const float* addend = nullptr;  ///< may be `c` itself
  size_t addend_stride = 0;
  float min = -std::numeric_limits<float>::infinity();
  float max = std::numeric_limits<float>::infinity();

  /// Indirection. If given, row i starts at `a + row_offsets[i]`, and is made of `taps` equal runs of floats that
  /// lie at `tap_offsets` from there.
  const size_t* row_offsets = nullptr;
  const size_t* tap_offsets = nullptr;
  size_t taps = 1;

  /// Several products at once, whose right-hand sides are stacked in `b`, one below the other.
  size_t batches = 1;
  size_t a_batch_stride = 0;
  size_t c_batch_stride = 0;

  /// Sums each column in several interleaved parts, which is faster for up to three rows but rounds differently.
  /// Clear it where a row must not depend on how a larger product was cut up.
  bool split_few_rows = true;
  /// Set it if `b` is likely to come from beyond the L2 cache: each panel is then fetched ahead of its turn.
  bool prefetch = false;

  const float* row_start(size_t row) const { return a + (row_offsets != nullptr ? row_offsets[row] : row * a_stride); }
  size_t tap_start(size_t tap) const { return tap_offsets != nullptr ? tap_offsets[tap] : 0; }
  /// The part that starts at that column.
  Product from_column(size_t column) const {
    Product rest = *this;
    rest.c += column;
    if (bias != nullptr) rest.bias += column;
    if (addend != nullptr) rest.addend += column;
    return rest;
  }
};

/// `product.a` is read once for each panel, so it should fit in the L2 cache.
void multiply(const Product& product, const Panels& b);

/// The same for the columns from that panel on, if there are any.
void multiply_from_panel(size_t first, const Product& product, const Panels& b);

}  // namespace tract::kernels
