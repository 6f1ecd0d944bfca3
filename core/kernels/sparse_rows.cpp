#include "core/kernels/sparse_rows.h"

#include <bit>
#include <cstdint>

#include "core/kernels/dispatch.h"

#define HWY_TARGET_INCLUDE "core/kernels/sparse_rows.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/math-inl.h"
#include "core/kernels/non_zeros-inl.h"
#include "core/kernels/tuning.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {
namespace {

using namespace lanes;

// One row is multiplied by a group of panels at a time. That takes a load for each multiply-add, so the group's
// weights must be in L1, and the depth is cut into slabs that fit. A slab of a row has a mask of its non-zeros.
constexpr size_t kWidth = kPanelVectors * kLanes;
constexpr size_t kMaxVectors = kLanes == 16 ? 8 : 12;

/// The vectors of the panels that can join a group. Any that are left over take the dense product.
size_t usable_vectors(const PanelLayout& layout) {
  if (layout.panels == 0) return 0;
  // With 16 registers the last panel may be wider than the others.
  const bool takes_last = kWidestPanel == kPanelVectors && layout.columns % kLanes == 0;
  const size_t vectors = takes_last ? layout.columns / kLanes : layout.whole_panels() * kPanelVectors;
  return vectors < tuning::kMinSparseVectors ? 0 : vectors;
}

/// How many of `vectors` make the next group.
size_t next_group(size_t vectors) {
  return vectors <= kMaxVectors ? vectors : vectors / divide_up(vectors, kMaxVectors) / kPanelVectors * kPanelVectors;
}

struct Slabs {
  Slabs(const PanelLayout& layout, size_t taps) : tap_depth(layout.depth / taps) {
    const size_t fitting =
        tuning::kSparseSlabOfL1.of(cache_sizes().l1) / (kMaxVectors * sizeof(Vector)) / kLanes * kLanes;
    const size_t most = std::clamp(fitting, kLanes, kMaskBits);
    depth = round_up(divide_up(tap_depth, divide_up(tap_depth, most)), kLanes);
    count = taps * divide_up(tap_depth, depth);
  }

  size_t tap_depth;
  size_t depth;
  size_t count;
};

/// The values of one row in one slab.
struct Piece {
  const float* values;
  uint64_t non_zeros;
};

/// Room to read ahead into, after the last piece.
constexpr size_t kSparePieces = 4;

size_t sums_floats(size_t rows) { return rows * kMaxVectors * kLanes; }

float sample_density(const Product& p, size_t tap_depth) {
  constexpr size_t kRows = tuning::kSampledRows;
  const size_t depth = std::min(tap_depth, kMaskBits);
  size_t count = 0;
  for (size_t i = 0; i < kRows; ++i) {
    const float* row = p.row_start(p.rows * (2 * i + 1) / (2 * kRows)) + p.tap_start(p.taps / 2);
    count += std::popcount(find_non_zeros(row + (tap_depth - depth) * i / (kRows - 1) / kLanes * kLanes, depth));
  }
  return static_cast<float>(count) / static_cast<float>(kRows * depth);
}

/// Writes them as [slab][row].
HWY_NOINLINE void cut_into_pieces(const Product& given, const Slabs slabs, Piece* pieces) {
  const Product p = given;
  for (size_t tap = 0; tap < p.taps; ++tap) {
    for (size_t first = 0; first < slabs.tap_depth; first += slabs.depth) {
      const size_t depth = std::min(slabs.depth, slabs.tap_depth - first), start = p.tap_start(tap) + first;
      for (size_t row = 0; row < p.rows; ++row) {
        const float* values = p.row_start(row) + start;
        *pieces++ = {values, find_non_zeros(values, depth)};
      }
    }
  }
  std::fill_n(pieces, kSparePieces, pieces[-1]);
}

struct SlabWork {
  const Piece* pieces;
  const float* group;
  size_t panel_stride;
  size_t first_row;  ///< of the weights
  size_t column;
  float* sums;                ///< between slabs
  const float* next_weights;  ///< null if they need no prefetch
  size_t next_depth;
};

/// A group's vector `v` lies in a panel whose rows have this many floats.
constexpr size_t width_around(size_t v, size_t vectors) {
  return v < vectors / kPanelVectors * kPanelVectors ? kWidth : vectors % kPanelVectors * kLanes;
}

/// Multiplies the first value that is left by its row of the weights.
template <size_t Vectors>
HWY_INLINE void take_one(Piece& piece, const float* const* panels, Vector (&sums)[Vectors]) {
  const size_t k = hwy::Num0BitsBelowLS1Bit_Nonzero64(piece.non_zeros);
  piece.non_zeros &= piece.non_zeros - 1;
  const Vector value = splat(piece.values[k]);
  TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) {
    const float* weights = panels[v / kPanelVectors] + k * width_around(v, Vectors);
    sums[v] = hn::MulAdd(value, load(weights + v % kPanelVectors * kLanes), sums[v]);
  }
}

template <size_t Vectors, bool kIsLast>
HWY_NOINLINE void multiply_slab(const Product& p, const SlabWork& work) {
  constexpr size_t kRows = Vectors < 8 ? 2 : 1;  // enough sums to hide the latency of a multiply-add
  constexpr size_t kPanels = divide_up(Vectors, kPanelVectors), kColumns = Vectors * kLanes;
  HWY_ALIGN static constexpr float kZeros[kColumns] = {};
  const float* panels[kPanels];
  TRACT_UNROLL for (size_t i = 0; i < kPanels; ++i) panels[i] =
      work.group + i * work.panel_stride + work.first_row * width_around(i * kPanelVectors, Vectors);
  const float* const from = work.first_row != 0 ? work.sums : kZeros;
  const size_t from_stride = work.first_row != 0 ? kColumns : 0;
  float* const to = kIsLast ? p.c + work.column : work.sums;
  const size_t to_stride = kIsLast ? p.c_stride : kColumns;
  const float* const bias = kIsLast && p.bias != nullptr ? p.bias + work.column : nullptr;
  const float* const addend = kIsLast && p.addend != nullptr ? p.addend + work.column : nullptr;
  const Vector min = splat(p.min), max = splat(p.max);
  const Piece* const pieces = work.pieces;
  const size_t count = p.rows, panel_stride = work.panel_stride;
  const float* ahead = work.next_weights;
  const size_t ahead_step = ahead == nullptr ? 0 : divide_up(work.next_depth * kWidth * kRows, count);

  for (size_t first = 0; first < count; first += kRows) {
    for (size_t i = 0; i < ahead_step; i += kLineFloats) {
      TRACT_UNROLL for (size_t panel = 0; panel < kPanels; ++panel)
          __builtin_prefetch(ahead + panel * panel_stride + i, 0, 2);
    }
    ahead += ahead_step;

    size_t rows[kRows] = {first};
    if constexpr (kRows == 2) {
      // The row with more to do comes first. An odd one out is paired with itself.
      const size_t step = first + 1 < count;
      const size_t swap = std::popcount(pieces[first + step].non_zeros) > std::popcount(pieces[first].non_zeros);
      rows[0] = first + swap;
      rows[1] = first + step - swap;
    }
    Piece mine[kRows];
    Vector sums[kRows][Vectors];
    TRACT_UNROLL for (size_t r = 0; r < kRows; ++r) {
      mine[r] = pieces[rows[r]];
      TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) sums[r][v] = load(from + rows[r] * from_stride + v * kLanes);
      const float* soon = pieces[first + kRows + r].values;
      TRACT_UNROLL for (size_t i = 0; i < kMaskBits; i += kLineFloats) __builtin_prefetch(soon + i);
      TRACT_UNROLL for (size_t i = 0; i < (kIsLast ? kColumns : 0); i += kLineFloats) {
        __builtin_prefetch(to + (first + r) * to_stride + i, 1);
        if (addend != nullptr) __builtin_prefetch(addend + (first + r) * p.addend_stride + i);
      }
    }
    if constexpr (kRows == 2) {
      while (mine[1].non_zeros != 0) {
        take_one(mine[0], panels, sums[0]);
        take_one(mine[1], panels, sums[1]);
      }
    }
    while (mine[0].non_zeros != 0) take_one(mine[0], panels, sums[0]);

    if (bias != nullptr) {
      TRACT_UNROLL for (size_t r = 0; r < kRows; ++r) {
        TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) sums[r][v] = hn::Add(sums[r][v], load(bias + v * kLanes));
      }
    }
    if (addend != nullptr) {
      TRACT_UNROLL for (size_t r = 0; r < kRows; ++r) {
        const float* row = addend + rows[r] * p.addend_stride;
        TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) sums[r][v] = hn::Add(sums[r][v], load(row + v * kLanes));
      }
    }
    TRACT_UNROLL for (size_t r = 0; r < kRows; ++r) {
      TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v)
          store(kIsLast ? math::clamp(sums[r][v], min, max) : sums[r][v], to + rows[r] * to_stride + v * kLanes);
    }
  }
}

template <size_t Vectors = kMaxVectors>
void multiply_slab(size_t vectors, bool is_last, const Product& p, const SlabWork& work) {
  if constexpr (Vectors > tuning::kMinSparseVectors) {
    constexpr size_t kStep = kWidestPanel == kPanelVectors ? 1 : kPanelVectors;
    if (vectors < Vectors) return multiply_slab<Vectors - kStep>(vectors, is_last, p, work);
  }
  is_last ? multiply_slab<Vectors, true>(p, work) : multiply_slab<Vectors, false>(p, work);
}

/// The share of values that are not zero below which skipping the others is faster.
float break_even_density(size_t vectors) {
  constexpr float kAtBest = HWY_ARCH_X86 ? tuning::kSparseDensityX86 : tuning::kSparseDensityArm;
  return kAtBest - tuning::kSparseDensityLoss / static_cast<float>(vectors);
}

}  // namespace

size_t sparse_scratch(const PanelLayout& layout, size_t taps, size_t rows) {
  if (!HWY_NATIVE_FMA || rows < tuning::kMinSparseRows || layout.depth < tuning::kMinSparseDepth * taps ||
      usable_vectors(layout) == 0)
    return 0;
  const size_t pieces = rows * Slabs(layout, taps).count + kSparePieces;
  return round_up(sums_floats(rows) + pieces * sizeof(Piece) / sizeof(float), kLineFloats);
}

float sparse_speed_up(const Product& p, const PanelLayout& layout) {
  return break_even_density(usable_vectors(layout)) / sample_density(p, layout.depth / p.taps);
}

/// Gives the number of panels that it has done.
size_t multiply_sparse(const Product& p, const Panels& b, float* memory) {
  const size_t vectors = usable_vectors(b.layout);
  if (!HWY_NATIVE_FMA || p.rows < tuning::kMinSparseRows || vectors == 0) return 0;
  const Slabs slabs(b.layout, p.taps);
  if (sample_density(p, slabs.tap_depth) > break_even_density(vectors)) return 0;
  auto* const pieces = reinterpret_cast<Piece*>(memory + sums_floats(p.rows));
  cut_into_pieces(p, slabs, pieces);

  const size_t depth = b.layout.depth;
  for (size_t column = 0, group = 0; column < vectors * kLanes; column += group * kLanes) {
    group = next_group(vectors - column / kLanes);
    SlabWork work = {.pieces = pieces,
                     .group = b.data + column * depth,
                     .panel_stride = depth * kWidth,
                     .column = column,
                     .sums = memory,
                     .next_depth = slabs.depth};
    for (; work.first_row < depth; work.pieces += p.rows) {
      const size_t end = work.first_row + std::min(slabs.depth, slabs.tap_depth - work.first_row % slabs.tap_depth);
      if (p.prefetch) work.next_weights = work.group + (end == depth ? group * kLanes * depth : end * kWidth);
      multiply_slab(group, end == depth, p, work);
      work.first_row = end;
    }
  }
  return divide_up(vectors, kPanelVectors);
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {

size_t sparse_scratch_floats(const PanelLayout& layout, size_t taps, size_t rows) {
  return TRACT_DISPATCH_TO(layout.isa, sparse_scratch)(layout, taps, rows);
}

float speed_up_by_skipping(const Product& product, const PanelLayout& layout) {
  return TRACT_DISPATCH_TO(layout.isa, sparse_speed_up)(product, layout);
}

void multiply_skipping_zeros(const Product& product, const Panels& b, float* scratch) {
  multiply_from_panel(TRACT_DISPATCH_TO(b.layout.isa, multiply_sparse)(product, b, scratch), product, b);
}

}  // namespace tract::kernels
#endif
