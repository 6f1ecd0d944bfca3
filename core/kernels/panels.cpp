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

constexpr size_t kWidth = kPanelVectors * kLanes;

/// Copies `rows` of a row-major matrix into its first panels, which have the usual width. The loop is kept short,
/// so that many loads from memory are in flight.
HWY_INLINE void copy_whole_panels(const Matrix& b, Interval rows, size_t panels, float* to, size_t panel_stride,
                                  const float* scale) {
  const size_t stride = b.row_stride;
  for (size_t column = 0; column < panels * kWidth; column += kWidth, to += panel_stride) {
    Vector factors[kPanelVectors];
    TRACT_UNROLL for (size_t v = 0; v < kPanelVectors; ++v) factors[v] =
        scale == nullptr ? splat(1) : load(scale + column + v * kLanes);
    const float* from = b.at(rows.begin, column);
    for (float *row = to + rows.begin * kWidth, *end = to + rows.end * kWidth; row < end;
         row += kWidth, from += stride) {
      TRACT_UNROLL for (size_t v = 0; v < kPanelVectors; ++v)
          store(hn::Mul(load(from + v * kLanes), factors[v]), row + v * kLanes);
    }
  }
}

/// Copies `rows` of a row-major slice into a panel of any width.
void copy_rows(const Matrix& b, Interval rows, size_t width, float* panel) {
  const size_t whole = b.columns / kLanes * kLanes;
  const size_t rest = b.columns - whole;
  const size_t stride = b.row_stride;
  const float* from = b.at(rows.begin, 0);
  for (float* to = panel + rows.begin * width; to < panel + rows.end * width; to += width, from += stride) {
    for (size_t column = 0; column < whole; column += kLanes) store(load(from + column), to + column);
    if (rest == 0) continue;
    store(splat(0), to + whole);
    std::memcpy(to + whole, from + whole, rest * sizeof(float));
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
  // A few rows at a time, across all panels, so that the source is read in long runs. Rows may all share
  // one set of the L1 cache, so they are no more than it has ways.
  const size_t step = b.column_stride == 1 ? 8 : b.rows;
  const size_t whole = b.column_stride == 1 && layout.panels > 0 ? layout.whole_panels() : 0;
  for (size_t row = 0; row < b.rows; row += step) {
    const Interval rows = {row, std::min(row + step, b.rows)};
    copy_whole_panels(b, rows, whole, to + first_row * kWidth, layout.depth * kWidth, scale);
    for (size_t index = whole; index < layout.panels; ++index) {
      const Interval columns = layout.panel(index);
      const size_t width = round_up(columns.size(), kLanes);
      float* panel = to + columns.begin * layout.depth + first_row * width;
      if (b.column_stride == 1) {
        copy_rows(b.slice(columns), rows, width, panel);
      } else {
        pack_strided(b.slice(columns), width, panel);
      }
      if (scale != nullptr) scale_rows(scale + columns.begin, columns.size(), rows, width, panel);
    }
  }
}

bool floats_are_finite(const float* values, size_t count) {
  const size_t whole = count / kLanes * kLanes;
  HWY_ALIGN float rest[kLanes] = {};
  std::memcpy(rest, static_cast<const void*>(values + whole), (count - whole) * sizeof(float));
  Vector trouble = hn::Sub(load(rest), load(rest));
  for (size_t i = 0; i < whole; i += kLanes) {
    const Vector value = load(values + i);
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

bool all_finite(const void* floats, size_t count) {
  return count == 0 || TRACT_DISPATCH(floats_are_finite)(static_cast<const float*>(floats), count);
}

PackedMatrix::PackedMatrix(const Matrix& b, const float* column_scale) {
  const PanelLayout layout(b.rows, b.columns);
  memory_ = AlignedFloats(layout.size());
  panels_ = pack(b, layout, memory_.data(), column_scale);
}

}  // namespace tract::kernels
#endif
