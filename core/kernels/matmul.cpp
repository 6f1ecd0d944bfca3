// The register tiles of the matrix product.

#include "core/kernels/matmul.h"

#include "core/kernels/dispatch.h"

#define HWY_TARGET_INCLUDE "core/kernels/matmul.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {
namespace {

using namespace lanes;
using namespace tiles;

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

/// Multiplies the rows [row, end), a whole number of tiles.
template <size_t Rows, size_t Vectors>
void multiply_tiles(PanelWork& work, size_t row, size_t end) {
  constexpr size_t kWidth = Vectors * kLanes;
  // A tile one vector wide has no load to spare.
  constexpr size_t kLines = Vectors == 1 ? 0 : lines_per_row(kWidth * sizeof(float));
  const Product& p = work.product;
  const char* ahead = work.ahead;
  const size_t ahead_step = work.ahead_step;
  for (; row < end; row += Rows) {
    const float* a[Rows];
    find_rows(work, row, a);
    Vector sums[Rows][Vectors];
    TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) {
      TRACT_UNROLL for (size_t r = 0; r < Rows; ++r) sums[r][v] = splat(0);
    }
    const auto* b = reinterpret_cast<const float*>(work.b);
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
  find_rows(work, 0, a);
  Vector sums[kParts][Rows][Vectors];
  TRACT_UNROLL for (size_t r = 0; r < Rows; ++r) {
    TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) {
      TRACT_UNROLL for (size_t part = 0; part < kParts; ++part) sums[part][r][v] = splat(0);
    }
  }
  const auto* b = reinterpret_cast<const float*>(work.b);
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

struct FloatTiles {
  static constexpr size_t kWeightBytes = sizeof(float);

  template <size_t Rows, size_t Vectors>
  static void multiply(PanelWork& work, size_t row, size_t end) {
    multiply_tiles<Rows, Vectors>(work, row, end);
  }

  template <size_t Vectors>
  static HWY_INLINE void multiply_rows(PanelWork& work) {
    const Product& p = work.product;
    if (p.split_few_rows) {
      if (p.rows == 1) return multiply_few_rows<1, Vectors>(work);
      if constexpr (Vectors <= 3) {
        if (p.rows == 2) return multiply_few_rows<2, Vectors>(work);
      }
      if constexpr (Vectors <= 2) {
        if (p.rows == 3) return multiply_few_rows<3, Vectors>(work);
      }
    }
    cut_into_tiles<FloatTiles, Vectors>(work, work.tap_depth * p.taps <= tuning::kShallowDepth);
  }
};

}  // namespace

void multiply_panels(const Product& product, const Panels& b) {
  for_each_panel<FloatTiles>(product, b.layout, reinterpret_cast<const std::byte*>(b.data));
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {

void multiply(const Product& product, const Panels& b) {
  if (product.rows != 0) TRACT_DISPATCH_TO(b.layout.isa, multiply_panels)(product, b);
}

void multiply_from_panel(size_t first, const Product& product, const Panels& b) {
  if (first != b.layout.panels)
    multiply(product.from_column(first * b.layout.width), b.slice({first, b.layout.panels}));
}

}  // namespace tract::kernels
#endif
