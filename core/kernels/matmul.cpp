// The register tiles of the matrix product.

#include "core/kernels/matmul.h"

#include <array>
#include <utility>

#include "core/kernels/dispatch.h"

#define HWY_TARGET_INCLUDE "core/kernels/matmul.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/math-inl.h"
#include "core/kernels/registers-inl.h"
#include "core/kernels/tuning.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {
namespace {

using namespace lanes;

/// One panel's share of a product.
struct PanelWork {
  const Product& product;
  size_t tap_depth;
  bool clamps;
  const float* a;
  const float* b;
  float* c;
  size_t column;
  size_t columns;
  const float* bias;  ///< null, or a whole number of vectors
  const char* ahead;  ///< the next address to prefetch
  size_t ahead_step;
};

/// Finishes the last vector of each row of a tile, which is only partly inside the result.
HWY_NOINLINE void finish_ragged(const PanelWork& work, const float* sums, size_t first_row, size_t rows) {
  const Product& p = work.product;
  const Vector min = splat(p.min);
  const Vector max = splat(p.max);
  const size_t count = work.columns % kLanes;
  const size_t column = work.columns - count;
  const size_t c_stride = p.c_stride;
  const size_t addend_stride = p.addend_stride;
  float* c = work.c + first_row * c_stride + column;
  const float* addend = p.addend != nullptr ? p.addend + first_row * addend_stride + work.column + column : nullptr;
  for (size_t row = 0; row < rows; ++row) {
    Vector sum = load(sums + row * kLanes);
    if (addend != nullptr) sum = hn::Add(sum, load_first(addend + row * addend_stride, count));
    store_first(math::clamp(sum, min, max), c + row * c_stride, count);
  }
}

template <size_t Rows, size_t Vectors>
HWY_INLINE void finish(const PanelWork& work, Vector (&sums)[Rows][Vectors], size_t first_row) {
  constexpr size_t kLast = Vectors - 1;
  const Product& p = work.product;
  const bool whole = work.columns == Vectors * kLanes;
  if (work.bias != nullptr) {
    TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) {
      const Vector bias = load(work.bias + v * kLanes);
      TRACT_UNROLL for (size_t r = 0; r < Rows; ++r) sums[r][v] = hn::Add(sums[r][v], bias);
    }
  }
  HWY_ALIGN float ragged[Rows * kLanes];
  if (HWY_UNLIKELY(!whole)) {
    TRACT_UNROLL for (size_t r = 0; r < Rows; ++r) store(sums[r][kLast], ragged + r * kLanes);
  }
  if (p.addend != nullptr) {
    const float* addend = p.addend + first_row * p.addend_stride + work.column;
    TRACT_UNROLL for (size_t r = 0; r < Rows; ++r, addend += p.addend_stride) {
      TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) {
        if (v != kLast || HWY_LIKELY(whole)) sums[r][v] = hn::Add(sums[r][v], load(addend + v * kLanes));
      }
    }
  }
  if (work.clamps) {
    const Vector min = splat(p.min);
    const Vector max = splat(p.max);
    TRACT_UNROLL for (size_t r = 0; r < Rows; ++r) {
      TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) sums[r][v] = math::clamp(sums[r][v], min, max);
    }
  }
  const size_t c_stride = p.c_stride;
  float* c = work.c + first_row * c_stride;
  TRACT_UNROLL for (size_t r = 0; r < Rows; ++r, c += c_stride) {
    TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) {
      if (v != kLast || HWY_LIKELY(whole)) store(sums[r][v], c + v * kLanes);
    }
  }
  if (HWY_UNLIKELY(!whole)) finish_ragged(work, ragged, first_row, Rows);
}

template <size_t Rows, size_t Vectors>
HWY_INLINE void accumulate(Vector (&sums)[Rows][Vectors], const float* const (&a)[Rows], size_t k, const float* b) {
  Vector weights[Vectors];
  TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) weights[v] =
      Rows == 1 ? load(b + v * kLanes) : load_once(b + v * kLanes);
  TRACT_UNROLL for (size_t r = 0; r < Rows; ++r) {
    const Vector value = splat(a[r][k]);
    TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) sums[r][v] = hn::MulAdd(value, weights[v], sums[r][v]);
  }
}

/// Cache lines of a panel in one of its rows, which is also how many a tile prefetches every second row.
constexpr size_t lines_per_row(size_t vectors) { return divide_up(vectors * kLanes, kLineFloats); }

/// Multiplies the rows [row, end), a whole number of tiles.
template <size_t Rows, size_t Vectors>
void multiply_tiles(PanelWork& work, size_t row, size_t end) {
  constexpr size_t kWidth = Vectors * kLanes;
  // A tile one vector wide has no load to spare.
  constexpr size_t kLines = Vectors == 1 ? 0 : lines_per_row(Vectors);
  const Product& p = work.product;
  const char* ahead = work.ahead;
  const size_t ahead_step = work.ahead_step;
  for (; row < end; row += Rows) {
    const float* a[Rows];
    if (p.row_offsets != nullptr) {
      TRACT_UNROLL for (size_t r = 0; r < Rows; ++r) a[r] = work.a + p.row_offsets[row + r];
    } else {
      a[0] = work.a + row * p.a_stride;
      TRACT_UNROLL for (size_t r = 1; r < Rows; ++r) a[r] = a[r - 1] + p.a_stride;
    }
    Vector sums[Rows][Vectors];
    TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) {
      TRACT_UNROLL for (size_t r = 0; r < Rows; ++r) sums[r][v] = splat(0);
    }
    const float* b = work.b;
    size_t tap = 0;
    do {
      size_t k = p.tap_start(tap);
      const size_t k_end = k + work.tap_depth;
      if (work.tap_depth % 2 != 0) {
        accumulate(sums, a, k++, b);
        b += kWidth;
      }
      for (; k != k_end; k += 2, b += 2 * kWidth) {
        TRACT_UNROLL for (size_t line = 0; line < kLines; ++line, ahead += ahead_step) {
          __builtin_prefetch(ahead, 0, 2);
        }
        accumulate(sums, a, k, b);
        accumulate(sums, a, k + 1, b + kWidth);
      }
    } while (++tap < p.taps);
    finish(work, sums, row);
  }
  work.ahead = ahead;
}

/// A few rows have too few sums to hide the latency of a multiply-add, so they keep several for each result.
template <size_t Rows, size_t Vectors>
void multiply_few_rows(const PanelWork& work) {
  constexpr size_t kWidth = Vectors * kLanes;
  constexpr size_t kParts = divide_up(tuning::kBusySums, Rows * Vectors);
  const Product& p = work.product;
  const float* a[Rows];
  Vector sums[kParts][Rows][Vectors];
  TRACT_UNROLL for (size_t r = 0; r < Rows; ++r) {
    a[r] = work.a + (p.row_offsets != nullptr ? p.row_offsets[r] : r * p.a_stride);
    TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) {
      TRACT_UNROLL for (size_t part = 0; part < kParts; ++part) sums[part][r][v] = splat(0);
    }
  }
  const float* b = work.b;
  for (size_t tap = 0; tap < p.taps; ++tap) {
    size_t k = p.tap_start(tap);
    const size_t k_end = k + work.tap_depth;
    for (; k + kParts <= k_end; k += kParts) {
      TRACT_UNROLL for (size_t part = 0; part < kParts; ++part, b += kWidth) accumulate(sums[part], a, k + part, b);
    }
    for (; k < k_end; ++k, b += kWidth) accumulate(sums[0], a, k, b);
  }
  TRACT_UNROLL for (size_t r = 0; r < Rows; ++r) {
    TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) {
      TRACT_UNROLL for (size_t part = 1; part < kParts; ++part) sums[0][r][v] =
          hn::Add(sums[0][r][v], sums[part][r][v]);
    }
  }
  finish(work, sums[0], 0);
}

template <size_t Vectors, size_t... Index>
constexpr auto tiles_by_height(std::index_sequence<Index...>) {
  return std::array{&multiply_tiles<Index + 1, Vectors>...};
}

template <size_t Vectors>
HWY_INLINE void multiply_rows(PanelWork& work) {
  constexpr size_t kRows = tile_rows(Vectors);
  static constexpr auto kTiles = tiles_by_height<Vectors>(std::make_index_sequence<kRows>());
  const Product& p = work.product;
  const size_t rows = p.rows;
  if (p.split_few_rows) {
    if (rows == 1) return multiply_few_rows<1, Vectors>(work);
    if constexpr (Vectors <= 3) {
      if (rows == 2) return multiply_few_rows<2, Vectors>(work);
    }
    if constexpr (Vectors <= 2) {
      if (rows == 3) return multiply_few_rows<3, Vectors>(work);
    }
  }

  constexpr size_t kShallowRows = kRegisters == 32 && Vectors >= 3 ? tuning::kShallowTileRows : kRows;
  const bool is_shallow = work.tap_depth * p.taps <= tuning::kShallowDepth;
  const size_t height = is_shallow ? kShallowRows : kRows;
  size_t rest = is_shallow ? rows % kShallowRows : rows % kRows;
  // A short last tile would wait on latency, so it shares out its rows with the one before.
  if (rest != 0 && rest * Vectors <= tuning::kBusySums && rows > height) rest += height;
  size_t row = rows - rest;
  if (row != 0) kTiles[height - 1](work, 0, row);
  if (rest > kRows) {
    kTiles[rest / 2 - 1](work, row, row + rest / 2);
    row += rest / 2;
  }
  if (row != rows) kTiles[rows - row - 1](work, row, rows);
}

template <size_t Vectors>
void multiply_panel(PanelWork& work) {
  const Product& p = work.product;
  const size_t panel_floats = work.tap_depth * p.taps * Vectors * kLanes;
  if (p.prefetch) {
    // Spread the next panel over all the tiles of this one. A single tile has time for every other line.
    constexpr uint32_t kBytesPerPrefetch = 2 * Vectors * kLanes * sizeof(float) / lines_per_row(Vectors);
    const auto tiles = static_cast<uint32_t>(divide_up(p.rows, tile_rows(Vectors)));
    work.ahead_step = (kBytesPerPrefetch + tiles - 1) / tiles;
  }
  for (size_t batch = 0; batch < p.batches; ++batch) {
    work.ahead = reinterpret_cast<const char*>(p.prefetch ? work.b + panel_floats : work.b);
    multiply_rows<Vectors>(work);
    work.a += p.a_batch_stride;
    work.b += panel_floats;
    work.c += p.c_batch_stride;
  }
}

}  // namespace

void multiply_panels(const Product& product, const Panels& b) {
  HWY_ALIGN float ragged_bias[kWidestPanel * kLanes];
  const size_t runs = product.taps * product.batches;
  PanelWork work = {.product = product,
                    .tap_depth = runs == 1 ? b.layout.depth : b.layout.depth / runs,
                    .clamps = product.min != -math::kInfinity || product.max != math::kInfinity};
  for (size_t index = 0; index < b.layout.panels; ++index) {
    const Interval columns = b.layout.panel(index);
    work.b = b.data + columns.begin * b.layout.depth;
    work.column = columns.begin;
    work.columns = columns.size();
    work.a = product.a;
    work.c = product.c + columns.begin;
    work.bias = product.bias != nullptr ? product.bias + columns.begin : nullptr;
    if (work.bias != nullptr && work.columns % kLanes != 0) {
      for (size_t i = 0; i < work.columns; i += kLanes) {
        store(load_first(work.bias + i, std::min(kLanes, work.columns - i)), ragged_bias + i);
      }
      work.bias = ragged_bias;
    }
    switch (divide_up(work.columns, kLanes)) {
      case 1: multiply_panel<1>(work); break;
      case 2: multiply_panel<2>(work); break;
      case 3: multiply_panel<3>(work); break;
      default:
        if constexpr (kWidestPanel > 3) multiply_panel<kWidestPanel>(work);
    }
  }
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {

void multiply(const Product& product, const Panels& b) {
  if (product.rows != 0) TRACT_DISPATCH_TO(b.layout.isa, multiply_panels)(product, b);
}

void multiply_from_panel(size_t first, const Product& product, const Panels& b) {
  if (first == b.layout.panels) return;
  const size_t column = first * b.layout.width;
  Product rest = product;
  rest.c += column;
  if (rest.bias != nullptr) rest.bias += column;
  if (rest.addend != nullptr) rest.addend += column;
  multiply(rest, b.slice({first, b.layout.panels}));
}

}  // namespace tract::kernels
#endif
