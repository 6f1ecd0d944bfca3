// What matrix products have in common, whatever they multiply: the walk over panels and tiles, and the end of a tile,
// which turns its sums into results. Include after <hwy/highway.h>.
//
// A kind of product is a class `Tiles` with:
//   kWeightBytes                              of one column in one step of the depth
//   multiply<Rows, Vectors>(work, row, end)   for a whole number of tiles
//   multiply_rows<Vectors>(work)              for a panel, mostly by `cut_into_tiles`

#if defined(TRACT_KERNELS_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRACT_KERNELS_TILES_INL_H
#undef TRACT_KERNELS_TILES_INL_H
#else
#define TRACT_KERNELS_TILES_INL_H
#endif

#include <array>
#include <utility>

#include "core/kernels/math-inl.h"
#include "core/kernels/matmul.h"
#include "core/kernels/registers-inl.h"
#include "core/kernels/tuning.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE::tiles {

using namespace lanes;

/// One panel's share of a product.
struct PanelWork {
  const Product& product;
  size_t tap_depth;
  bool clamps;
  const float* a;
  const std::byte* b;
  float* c;
  size_t column;
  size_t columns;
  const float* bias;  ///< null, or a whole number of vectors
  const char* ahead;  ///< the next address to prefetch
  size_t ahead_step;
  const void* details;  ///< whatever else this kind of tile needs
};

/// Finishes the last vector of each row of a tile, which is only partly inside the result.
inline HWY_NOINLINE void finish_ragged(const PanelWork& work, const float* sums, size_t first_row, size_t rows) {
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

template <size_t Rows>
HWY_INLINE void find_rows(const PanelWork& work, size_t row, const float* (&a)[Rows]) {
  const Product& p = work.product;
  if (p.row_offsets != nullptr) {
    TRACT_UNROLL for (size_t r = 0; r < Rows; ++r) a[r] = work.a + p.row_offsets[row + r];
  } else {
    a[0] = work.a + row * p.a_stride;
    TRACT_UNROLL for (size_t r = 1; r < Rows; ++r) a[r] = a[r - 1] + p.a_stride;
  }
}

/// Cache lines of a panel in one of its rows, which is also how many a tile prefetches every second row.
constexpr size_t lines_per_row(size_t row_bytes) { return divide_up(row_bytes, kCacheLine); }

template <class Tiles, size_t Vectors, size_t... Index>
constexpr auto tiles_by_height(std::index_sequence<Index...> /*heights*/) {
  return std::array{&Tiles::template multiply<Index + 1, Vectors>...};
}

/// `is_shallow` says that a tile stores its sums often, which lower tiles hide better.
template <class Tiles, size_t Vectors>
HWY_INLINE void cut_into_tiles(PanelWork& work, bool is_shallow) {
  constexpr size_t kRows = tile_rows(Vectors);
  static constexpr auto kTiles = tiles_by_height<Tiles, Vectors>(std::make_index_sequence<kRows>());
  const size_t rows = work.product.rows;
  constexpr size_t kShallowRows = kRegisters == 32 && Vectors >= 3 ? tuning::kShallowTileRows : kRows;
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

template <class Tiles, size_t Vectors>
void multiply_panel(PanelWork& work) {
  constexpr size_t kRowBytes = Vectors * kLanes * Tiles::kWeightBytes;
  const Product& p = work.product;
  const size_t panel_bytes = work.tap_depth * p.taps * kRowBytes;
  if (p.prefetch) {
    // Spread the next panel over all the tiles of this one. A single tile has time for every other line.
    constexpr uint32_t kBytesPerPrefetch = 2 * kRowBytes / lines_per_row(kRowBytes);
    const auto tiles = static_cast<uint32_t>(divide_up(p.rows, tile_rows(Vectors)));
    work.ahead_step = (kBytesPerPrefetch + tiles - 1) / tiles;
  }
  for (size_t batch = 0; batch < p.batches; ++batch) {
    work.ahead = reinterpret_cast<const char*>(p.prefetch ? work.b + panel_bytes : work.b);
    Tiles::template multiply_rows<Vectors>(work);
    work.a += p.a_batch_stride;
    work.b += panel_bytes;
    work.c += p.c_batch_stride;
  }
}

template <class Tiles>
HWY_INLINE void for_each_panel(const Product& product, const PanelLayout& layout, const std::byte* weights,
                               const void* details = nullptr) {
  HWY_ALIGN float ragged_bias[kWidestPanel * kLanes];
  const size_t runs = product.taps * product.batches;
  PanelWork work = {.product = product,
                    .tap_depth = runs == 1 ? layout.depth : layout.depth / runs,
                    .clamps = product.min != -math::kInfinity || product.max != math::kInfinity,
                    .details = details};
  for (size_t index = 0; index < layout.panels; ++index) {
    const Interval columns = layout.panel(index);
    work.b = weights + columns.begin * layout.depth * Tiles::kWeightBytes;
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
      case 1: multiply_panel<Tiles, 1>(work); break;
      case 2: multiply_panel<Tiles, 2>(work); break;
      case 3: multiply_panel<Tiles, 3>(work); break;
      default:
        if constexpr (kWidestPanel > 3) multiply_panel<Tiles, kWidestPanel>(work);
    }
  }
}

}  // namespace tract::kernels::HWY_NAMESPACE::tiles
HWY_AFTER_NAMESPACE();

#endif
