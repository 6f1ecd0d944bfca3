#include "core/kernels/inner_product/inner_product.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#include "core/kernels/dispatch.h"

#define HWY_TARGET_INCLUDE "core/kernels/inner_product/inner_product.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/folds-inl.h"
#include "core/kernels/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {
namespace {

using namespace lanes;
using namespace tiles;

/// A scaled row has these two floats after its elements.
enum RowTerm : size_t { kCrossSum, kInverseScale, kRowTerms };

/// An odd number of lines, so that the rows of a tile share no set of the cache.
size_t row_floats(size_t depth) { return (divide_up(depth + kRowTerms, kLineFloats) | 1) * kLineFloats; }

/// Calls `visit(from, count)` on the runs of floats that make that slab of a row.
template <class Visit>
HWY_INLINE void for_each_run(const Product& p, size_t tap_depth, size_t row, Interval slab, Visit visit) {
  const float* const start = p.row_start(row);
  for (size_t tap = 0, first = 0; first < slab.end; ++tap, first += tap_depth) {
    const size_t begin = std::max(first, slab.begin), end = std::min(first + tap_depth, slab.end);
    if (begin < end) visit(start + p.tap_start(tap) + (begin - first), end - begin);
  }
}

/// The power of two that brings a row's RMS nearest to `typical`. It is 0 for a row of zeros, and NaN for one that is
/// not finite, or whose squares leave the range of f32.
float scale_for(const Product& p, size_t tap_depth, size_t row, Interval slab, float typical) {
  Vector squares[2] = {splat(0), splat(0)}, bits = splat(0);
  const auto add = [&](Vector values, Vector& to) HWY_ATTR {
    to = hn::MulAdd(values, values, to);
    bits = hn::Or(bits, values);
  };
  for_each_run(p, tap_depth, row, slab, [&](const float* from, size_t count) HWY_ATTR {
    size_t k = 0;
    for (; k + 2 * kLanes <= count; k += 2 * kLanes) {
      add(load(from + k), squares[0]);
      add(load(from + k + kLanes), squares[1]);
    }
    for (; k < count; k += kLanes) add(load_first(from + k, std::min(kLanes, count - k)), squares[0]);
  });
  const float total = fold_lanes<Sum>(Floats(), hn::Add(squares[0], squares[1]));
  if (!(total > 0x1p-60F && total < 0x1p60F)) return hn::AllTrue(Floats(), hn::Eq(bits, splat(0))) ? 0 : NAN;
  // Halves the exponent of the squared ratio, rounding to the nearest.
  const int exponent =
      static_cast<int>(std::bit_cast<uint32_t>(typical * typical * static_cast<float>(slab.size()) / total) >> 23);
  return std::bit_cast<float>(static_cast<uint32_t>((exponent + 128) / 2) << 23);
}

/// The row must be followed by a readable float.
float sum_cross_terms(const float* row, size_t depth) {
  static constexpr auto kSigns = [] {
    std::array<float, 3 * kLanes> signs = {};
    for (size_t k = 0; k < signs.size(); k += 3) signs[k] = k % kInnerProductGroup == 0 ? 1 : -1;
    return signs;
  }();
  const size_t grouped = depth / kInnerProductGroup * kInnerProductGroup;
  Vector sums[3] = {splat(0), splat(0), splat(0)};
  size_t k = 0;
  for (; k + kSigns.size() <= grouped; k += kSigns.size()) {
    TRACT_UNROLL for (size_t v = 0; v < 3; ++v) sums[v] = hn::MulAdd(
        hn::Mul(load(row + k + v * kLanes), load(&kSigns[v * kLanes])), load(row + k + v * kLanes + 1), sums[v]);
  }
  for (const float* signs = kSigns.data(); k < grouped; k += kLanes, signs += kLanes) {
    const size_t count = std::min(kLanes, grouped - k);
    sums[0] = hn::MulAdd(hn::Mul(load_first(row + k, count), load(signs)), load_first(row + k + 1, count), sums[0]);
  }
  return fold_lanes<Sum>(Floats(), hn::Add(hn::Add(sums[0], sums[1]), sums[2]));
}

/// Copies the rows, scaled and with their terms. Gives whether all could be scaled.
bool scale_rows(const Product& p, size_t tap_depth, Interval slab, float typical, float* to) {
  // Each pass waits for the one before, so a few rows take each pass together.
  constexpr size_t kGroup = 4;
  const size_t depth = slab.size(), stride = row_floats(depth);
  bool all_scaled = true;
  for (size_t first = 0; first < p.rows; first += kGroup, to += kGroup * stride) {
    const size_t count = std::min(kGroup, p.rows - first);
    float scales[kGroup];
    for (size_t i = 0; i < count; ++i) scales[i] = scale_for(p, tap_depth, first + i, slab, typical);
    for (size_t i = 0; i < count; ++i) {
      float* const row = to + i * stride;
      float* next = row;
      for_each_run(p, tap_depth, first + i, slab, [&](const float* from, size_t length) HWY_ATTR {
        map_row(from, next, length, Times{scales[i]});
        next += length;
      });
      row[depth + kCrossSum] = 0;
      row[depth + kInverseScale] = scales[i] == 0 ? 0 : 1 / scales[i];
      all_scaled = all_scaled && !std::isnan(scales[i]);
    }
    for (size_t i = 0; i < count; ++i) to[i * stride + depth + kCrossSum] = sum_cross_terms(to + i * stride, depth);
  }
  return all_scaled;
}

/// For a float with several uses, each of which GCC would otherwise give a load of its own.
HWY_INLINE Vector splat_once(float value) {
  Vector v = splat(value);
#if HWY_ARCH_X86
  asm("" : "+v"(v.raw));
#endif
  return v;
}

/// sum += a * b, in place and in order. Left to itself, GCC moves the sums between registers until it spills them.
HWY_INLINE void add_product(Vector& sum, Vector a, Vector b) {
#if HWY_ARCH_X86 && HWY_NATIVE_FMA
  asm volatile("vfmadd231ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
#else
  sum = hn::MulAdd(a, b, sum);
#endif
}

template <size_t Rows, size_t Vectors>
HWY_INLINE void add_step(Vector (&sums)[Rows][Vectors], const float* const (&a)[Rows], size_t k, const float* b) {
  Vector weights[Vectors];
  TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) weights[v] = load_once(b + v * kLanes);
  TRACT_UNROLL for (size_t r = 0; r < Rows; ++r) {
    const Vector value = splat_once(a[r][k]);
    TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) add_product(sums[r][v], value, weights[v]);
  }
}

/// Adds (a0 + b1) (b0 + a1), or (a0 - b1) (b0 - a1).
template <bool kSubtracts, size_t Rows, size_t Vectors>
HWY_INLINE void add_pair(Vector (&sums)[Rows][Vectors], const float* const (&a)[Rows], size_t k, const float* b) {
  Vector b0[Vectors], b1[Vectors];
  TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) {
    b0[v] = load_once(b + v * kLanes);
    b1[v] = load_once(b + (Vectors + v) * kLanes);
  }
  TRACT_UNROLL for (size_t r = 0; r < Rows; ++r) {
    const Vector a0 = splat_once(a[r][k]), a1 = splat_once(a[r][k + 1]);
    TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) {
      if constexpr (kSubtracts) {
        add_product(sums[r][v], hn::Sub(a0, b1[v]), hn::Sub(b0[v], a1));
      } else {
        add_product(sums[r][v], hn::Add(a0, b1[v]), hn::Add(b0[v], a1));
      }
    }
  }
#if HWY_ARCH_X86
  // Or GCC would move the last row's sums into these registers, and back.
  TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) asm volatile("" : : "v"(b0[v].raw), "v"(b1[v].raw));
#endif
}

/// One slab of a product.
struct SlabWork {
  const DepthSlabs& slabs;
  size_t index;
  const float* cross_sums;
};

/// The operands of one tile in one slab.
struct Tile {
  const float* a;
  size_t a_stride;
  const float* b;
  const float* cross_sums;
  size_t depth;
  const char* ahead;
  size_t ahead_step;
};

/// It takes every register, so it must not share a function with the loop over the tiles.
template <size_t Rows, size_t Vectors>
HWY_NOINLINE void sum_tile(Tile& tile, float* HWY_RESTRICT results) {
  constexpr size_t kWidth = Vectors * kLanes;
  const size_t depth = tile.depth, grouped = depth / kInnerProductGroup * kInnerProductGroup, step = tile.ahead_step;
  const float* a[Rows];
  Vector sums[Rows][Vectors];
  TRACT_UNROLL for (size_t r = 0; r < Rows; ++r) {
    a[r] = tile.a + r * tile.a_stride;
    const Vector of_row = splat(-a[r][depth + kCrossSum]);
    TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) sums[r][v] = hn::Sub(of_row, load(tile.cross_sums + v * kLanes));
  }
  const float* b = tile.b;
  const char* ahead = tile.ahead;
  // The steps that are left over come first, so that no sum has to move after the long loop.
  for (size_t k = grouped; k != depth; ++k) add_step(sums, a, k, b + k * kWidth);
  size_t k = 0;
  do {
    TRACT_UNROLL for (size_t line = 0; line < Vectors; ++line, ahead += step) __builtin_prefetch(ahead, 0, 2);
    add_pair<false>(sums, a, k, b);
    add_step(sums, a, k + 2, b + 2 * kWidth);
    add_pair<true>(sums, a, k + 3, b + 3 * kWidth);
    add_step(sums, a, k + 5, b + 5 * kWidth);
    b += kInnerProductGroup * kWidth;
    k += kInnerProductGroup;
  } while (k != grouped);
  tile.ahead = ahead;
  TRACT_UNROLL for (size_t r = 0; r < Rows; ++r) {
    TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) store(sums[r][v], results + (r * Vectors + v) * kLanes);
  }
}

struct InnerProductTiles {
  static constexpr size_t kWeightBytes = sizeof(float);

  /// The sums leave registers for two rows of the panel, two broadcasts and two factors.
  static constexpr size_t height(size_t vectors) { return std::min<size_t>(8, (kRegisters - 4) / vectors - 2); }

  template <size_t Rows, size_t Vectors>
  static void multiply(PanelWork& work, size_t row, size_t end) {
    constexpr size_t kWidth = Vectors * kLanes;
    const auto& [slabs, index, cross_sums] = *static_cast<const SlabWork*>(work.details);
    const Interval slab = slabs[index];
    const size_t skipped = slab.begin * kWidth * sizeof(float);
    Tile tile = {.a = work.a + row * work.product.a_stride,
                 .a_stride = work.product.a_stride,
                 .b = reinterpret_cast<const float*>(work.b + skipped),
                 .cross_sums = cross_sums + work.column * slabs.count + index * kWidth,
                 .depth = slab.size(),
                 .ahead = work.ahead + skipped,
                 .ahead_step = work.ahead_step};
    for (; row < end; row += Rows) {
      HWY_ALIGN float scaled[Rows * kWidth];
      sum_tile<Rows, Vectors>(tile, scaled);
      Vector sums[Rows][Vectors];
      TRACT_UNROLL for (size_t r = 0; r < Rows; ++r, tile.a += tile.a_stride) {
        const Vector inverse_scale = splat(tile.a[tile.depth + kInverseScale]);
        // Adding 0 keeps a row of zeros from giving -0.
        TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) sums[r][v] =
            hn::MulAdd(load(scaled + r * kWidth + v * kLanes), inverse_scale, splat(0));
      }
      finish(work, sums, row);
    }
    work.ahead = tile.ahead - skipped;
  }

  /// Tiles differ in height by at most one row.
  template <size_t Vectors>
  static void multiply_rows(PanelWork& work) {
    if constexpr (Vectors >= 2 && Vectors <= kPanelVectors) {
      static constexpr auto kTiles =
          tiles_by_height<InnerProductTiles, Vectors>(std::make_index_sequence<height(Vectors)>());
      const size_t rows = work.product.rows, count = divide_up(rows, height(Vectors));
      // Each group of the depth prefetches `Vectors` times.
      if (work.product.prefetch) work.ahead_step = divide_up(kInnerProductGroup * kLanes * sizeof(float), count);
      const size_t low = rows / count, in_higher = rows % count * (low + 1);
      if (in_higher != 0) kTiles[low](work, 0, in_higher);
      kTiles[low - 1](work, in_higher, rows);
    }
  }
};

Product one_row_of(Product product, size_t row) {
  product.a = product.row_start(row);
  product.row_offsets = nullptr;
  product.rows = 1;
  product.c += row * product.c_stride;
  if (product.addend != nullptr) product.addend += row * product.addend_stride;
  return product;
}

/// A slab of a product, on its scaled rows. The results hold the sums of the slabs so far.
Product on_scaled_rows(const Product& product, const DepthSlabs& slabs, size_t index, const float* rows) {
  Product slab = {.rows = product.rows,
                  .a = rows,
                  .a_stride = row_floats(slabs[index].size()),
                  .c = product.c,
                  .c_stride = product.c_stride,
                  .addend = index == 0 ? product.addend : product.c,
                  .addend_stride = index == 0 ? product.addend_stride : product.c_stride,
                  .prefetch = product.prefetch};
  if (index + 1 == slabs.count) {
    slab.bias = product.bias;
    slab.min = product.min;
    slab.max = product.max;
  }
  return slab;
}

}  // namespace

size_t inner_scratch_floats(size_t depth, size_t rows) { return rows * row_floats(DepthSlabs(depth).size); }

void multiply_inner(const Product& product, const Panels& b, ColumnTerms columns, float* scratch) {
  // The x86 baseline has no multiply-add, and does without the tiles for the sake of a short build.
  if constexpr (!HWY_NATIVE_FMA) {
    kernels::multiply(product, b);
  } else {
    const PanelLayout& layout = b.layout;
    const DepthSlabs slabs(layout.depth);
    const size_t tap_depth = layout.depth / product.taps;
    const auto cross_sums = [&](size_t panel) { return columns.cross_sums + layout.panel(panel).begin * slabs.count; };
    const auto is_plain = [&](size_t panel) { return std::isnan(*cross_sums(panel)); };
    bool all_scaled = true;
    for (size_t index = 0; index < slabs.count; ++index) {
      all_scaled = scale_rows(product, tap_depth, slabs[index], columns.typical_weight, scratch) && all_scaled;
      for (Interval run; run.end < layout.panels; run.begin = run.end) {
        while (run.end < layout.panels && is_plain(run.end) == is_plain(run.begin)) ++run.end;
        const Panels some = b.slice(run);
        const size_t column = layout.span(run).begin;
        if (!is_plain(run.begin)) {
          const SlabWork slab = {slabs, index, cross_sums(run.begin)};
          for_each_panel<InnerProductTiles>(on_scaled_rows(product, slabs, index, scratch).from_column(column),
                                            some.layout, reinterpret_cast<const std::byte*>(some.data), &slab);
        } else if (index == 0) {
          kernels::multiply(product.from_column(column), some);
        }
      }
    }
    for (size_t row = 0; row < product.rows && !all_scaled; ++row) {
      float scales = 0;
      for (size_t i = 0; i < slabs.count; ++i)
        scales += scale_for(product, tap_depth, row, slabs[i], columns.typical_weight);
      if (std::isnan(scales)) kernels::multiply(one_row_of(product, row), b);
    }
  }
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {
namespace {

/// Zen 5 and later. Older Zen cores have such adders too, but have not been measured.
bool has_free_adders() {
#if defined(__x86_64__)
  return __builtin_cpu_is("amd") && __builtin_cpu_supports("avx512vp2intersect");
#else
  return false;
#endif
}

}  // namespace

bool inner_product_pays(const PanelLayout& layout, size_t rows) {
  return layout.isa != Isa::Baseline && has_free_adders() && rows > tuning::kFewRows &&
         layout.depth >= tuning::kMinInnerProductDepth && layout.columns >= tuning::kMinInnerProductColumns;
}

size_t inner_product_scratch_floats(const PanelLayout& layout, size_t rows) {
  return TRACT_DISPATCH_TO(layout.isa, inner_scratch_floats)(layout.depth, rows);
}

void multiply_by_inner_products(const Product& product, const Panels& b, ColumnTerms columns, float* scratch) {
  if (product.rows != 0) TRACT_DISPATCH_TO(b.layout.isa, multiply_inner)(product, b, columns, scratch);
}

}  // namespace tract::kernels
#endif
