// Packs right-hand sides for the matrix product.

#include <cstring>

#include "core/kernels/dispatch.h"
#include "core/kernels/matmul.h"

#define HWY_TARGET_INCLUDE "core/kernels/panels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {
namespace {

using namespace lanes;

/// Copies `rows` of a row-major slice into its panel.
void copy_rows(const Matrix& b, Interval rows, size_t width, float* panel, const float* scale) {
  const size_t stride = b.row_stride;
  for (size_t column = 0; column < b.columns; column += kLanes) {
    const size_t count = std::min(kLanes, b.columns - column);
    const Vector factor = scale == nullptr ? splat(1) : load_first(scale + column, count);
    const float* from = b.at(rows.begin, column);
    float* to = panel + rows.begin * width + column;
    for (size_t left = rows.size(); left > 0 && count == kLanes; --left, to += width, from += stride)
      store(scale == nullptr ? load(from) : hn::Mul(load(from), factor), to);
    for (size_t left = rows.size(); left > 0 && count < kLanes; --left, to += width, from += stride) {
      HWY_ALIGN float some[kLanes] = {};
      std::memcpy(some, from, count * sizeof(float));
      store(scale == nullptr ? load(some) : hn::Mul(load(some), factor), to);
    }
  }
}

/// Weights come from memory in short runs that lie far apart, which the hardware does not foresee.
void fetch_rows(const Matrix& b, Interval rows) {
  for (size_t row = rows.begin; row < std::min(rows.end, b.rows); ++row) {
    for (size_t column = 0; column < b.columns + kLineFloats; column += kLineFloats)
      __builtin_prefetch(b.at(row, std::min(column, b.columns - 1)), 0, 2);
  }
}

void pack_strided(const Matrix b, size_t width, float* panel) {
  const size_t block_rows = b.row_stride == 1 ? b.rows / 4 * 4 : 0;
  const size_t block_columns = b.columns / kLanes * kLanes;
  for (size_t column = 0; column < block_columns; column += kLanes) {
    for (size_t row = 0; row < block_rows; row += 4) {
      Vector block[4];
      load_columns(Floats(), b.at(row, column), b.column_stride, block[0], block[1], block[2], block[3]);
      TRACT_UNROLL for (size_t i = 0; i < 4; ++i) store(block[i], panel + (row + i) * width + column);
    }
  }
  for (size_t row = 0; row < b.rows; ++row) {
    for (size_t column = row < block_rows ? block_columns : 0; column < width; ++column) {
      float value = 0;
      if (column < b.columns) std::memcpy(&value, static_cast<const void*>(b.at(row, column)), sizeof value);
      panel[row * width + column] = value;
    }
  }
}

void scale_rows(const float* scale, size_t columns, Interval rows, size_t width, float* panel) {
  for (size_t column = 0; column < columns; column += kLanes) {
    const Vector factor = load_first(scale + column, std::min(kLanes, columns - column));
    for (size_t row = rows.begin; row < rows.end; ++row) {
      float* at = panel + row * width + column;
      store(hn::Mul(load(at), factor), at);
    }
  }
}

}  // namespace

void pack_panels(const Matrix& b, size_t first_row, const PanelLayout& layout, float* to, const float* scale) {
  // A few rows at a time, across all panels, so that the source is read in long runs.
  const size_t step = b.column_stride == 1 ? 16 : b.rows;
  for (size_t row = 0; row < b.rows; row += step) {
    const Interval rows = {row, std::min(row + step, b.rows)};
    if (b.column_stride == 1 && b.row_stride > b.columns) fetch_rows(b, {rows.end, rows.end + step});
    for (size_t index = 0; index < layout.panels; ++index) {
      const Interval columns = layout.panel(index);
      const size_t width = round_up(columns.size(), kLanes);
      float* panel = to + columns.begin * layout.depth + first_row * width;
      const float* factors = scale == nullptr ? nullptr : scale + columns.begin;
      if (b.column_stride == 1) {
        copy_rows(b.slice(columns), rows, width, panel, factors);
      } else {
        pack_strided(b.slice(columns), width, panel);
        if (factors != nullptr) scale_rows(factors, columns.size(), rows, width, panel);
      }
    }
  }
}

bool panels_are_finite(const Panels& b) {
  Vector trouble = splat(0);
  for (size_t i = 0; i < b.layout.size(); i += kLanes) {
    const Vector value = load(b.data + i);
    trouble = hn::Or(trouble, hn::Sub(value, value));
  }
  return hn::AllFalse(Floats(), hn::IsNaN(trouble));
}

void lay_out_panels(PanelLayout& layout) {
  const size_t vectors = divide_up(layout.columns, kLanes);
  layout.lanes = kLanes;
  layout.width = kPanelVectors * kLanes;
  layout.tile_rows = tile_rows(std::clamp<size_t>(vectors, 1, kPanelVectors));
  layout.panels = vectors == 0 ? 0 : 1 + divide_up(vectors - std::min(vectors, kWidestPanel), kPanelVectors);
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {

PanelLayout::PanelLayout(size_t depth, size_t columns, Isa isa) : isa(isa), depth(depth), columns(columns) {
  TRACT_DISPATCH_TO(isa, lay_out_panels)(*this);
}

void pack_rows(const Matrix& b, size_t first_row, const PanelLayout& layout, float* to, const float* column_scale) {
  TRACT_DISPATCH_TO(layout.isa, pack_panels)(b, first_row, layout, to, column_scale);
}

Panels pack(const Matrix& b, const PanelLayout& layout, float* to, const float* column_scale) {
  pack_rows(b, 0, layout, to, column_scale);
  return {layout, to};
}

bool all_finite(const Panels& b) { return TRACT_DISPATCH_TO(b.layout.isa, panels_are_finite)(b); }

PackedMatrix::PackedMatrix(const Matrix& b, const float* column_scale) {
  const PanelLayout layout(b.rows, b.columns);
  memory_ = AlignedFloats(layout.size());
  panels_ = pack(b, layout, memory_.data(), column_scale);
}

}  // namespace tract::kernels
#endif
