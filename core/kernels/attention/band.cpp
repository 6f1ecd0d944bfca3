#include "core/kernels/attention/band.h"

#include <algorithm>
#include <limits>

#include "core/kernels/dispatch.h"

#define HWY_TARGET_INCLUDE "core/kernels/attention/band.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/math-inl.h"
#include "core/kernels/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {
namespace {

using namespace lanes;

static_assert(kWidestPanel * kLanes <= Band::PerQuery().size());

/// Depths of heads are multiples of 4, and narrow bands need more rows to hide the latency of a multiply-add.
constexpr size_t band_tile_rows(size_t vectors) { return vectors <= kRegisters / 16 ? kBandTileRows : 4; }

/// sums = some rows of `a`, from `first` on, times `b`. Rows past the last repeat it.
template <size_t Rows, size_t Vectors>
HWY_INLINE void multiply_tile(Vector (&sums)[Rows][Vectors], const Matrix& a, size_t first, const float* b) {
  const float* rows[Rows];
  TRACT_UNROLL for (size_t r = 0; r < Rows; ++r) {
    rows[r] = a.at(std::min(first + r, a.rows - 1), 0);
    TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) sums[r][v] = splat(0);
  }
  const size_t step = a.column_stride;
  const float* const end = b + a.columns * Vectors * kLanes;
  size_t k = 0;
  do {
    Vector factors[Vectors];
    TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) factors[v] = load_once(b + v * kLanes);
    TRACT_UNROLL for (size_t r = 0; r < Rows; ++r) {
      const Vector value = splat(rows[r][k]);
      TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) sums[r][v] = hn::MulAdd(value, factors[v], sums[r][v]);
    }
    k += step;
    b += Vectors * kLanes;
  } while (b != end);
}

/// The rows of a head lie too far apart for the hardware's prefetcher.
HWY_INLINE void prefetch_rows(const Matrix& matrix, size_t first, size_t count) {
  if (matrix.column_stride != 1) return;
  for (size_t row = first; row < std::min(first + count, matrix.rows); ++row) {
    for (size_t column = 0; column < matrix.columns; column += kLineFloats)
      __builtin_prefetch(matrix.at(row, column), 0, 2);
  }
}

template <size_t Vectors>
struct Score {
  static void run(Band& band, const Matrix& keys, const Matrix& values) {
    constexpr size_t kRows = band_tile_rows(Vectors);
    float* to = band.scores;
    for (size_t key = 0; key < keys.rows; key += kRows) {
      prefetch_rows(keys, key + 2 * kRows, kRows);
      prefetch_rows(values, key, kRows);
      Vector sums[kRows][Vectors];
      multiply_tile(sums, keys, key, band.queries);
      TRACT_UNROLL for (size_t r = 0; r < kRows; ++r) {
        TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v, to += kLanes) store(sums[r][v], to);
      }
    }
  }
};

template <size_t Vectors>
struct Exponentiate {
  static void run(Band& band, size_t keys) {
    constexpr size_t kWidth = Vectors * kLanes;
    float* const begin = band.scores;
    float* const end = begin + keys * kWidth;
    Vector tops[Vectors], sums[Vectors];
    TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) {
      tops[v] = load(&band.tops[v * kLanes]);
      sums[v] = splat(0);
    }
    // A NaN may or may not become the top. Its own weight spoils the sum either way.
    for (const float* row = begin; row != end; row += kWidth) {
      TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) tops[v] = hn::Max(tops[v], load(row + v * kLanes));
    }
    for (float* row = begin; row != end; row += kWidth) {
      TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) {
        const Vector weight = math::exp_of_bounded(hn::Sub(load(row + v * kLanes), tops[v]));
        store(weight, row + v * kLanes);
        sums[v] = hn::Add(sums[v], weight);
      }
    }
    TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) {
      const Vector rescale = math::exp_of_bounded(hn::Sub(load(&band.tops[v * kLanes]), tops[v]));
      store(rescale, &band.rescales[v * kLanes]);
      store(hn::MulAdd(load(&band.sums[v * kLanes]), rescale, sums[v]), &band.sums[v * kLanes]);
      store(tops[v], &band.tops[v * kLanes]);
    }
  }
};

template <size_t Vectors>
struct AddValues {
  static void run(Band& band, const Matrix& values) {
    constexpr size_t kRows = band_tile_rows(Vectors);
    const Matrix channels = values.transposed();
    float* to = band.results;
    for (size_t channel = 0; channel < channels.rows; channel += kRows) {
      Vector sums[kRows][Vectors];
      multiply_tile(sums, channels, channel, band.scores);
      if (band.has_results) {
        TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) {
          const Vector rescale = load(&band.rescales[v * kLanes]);
          TRACT_UNROLL for (size_t r = 0; r < kRows; ++r) sums[r][v] =
              hn::MulAdd(load(to + (r * Vectors + v) * kLanes), rescale, sums[r][v]);
        }
      }
      TRACT_UNROLL for (size_t r = 0; r < kRows; ++r) {
        TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v, to += kLanes) store(sums[r][v], to);
      }
    }
    band.has_results = true;
  }
};

template <template <size_t> class Loop, class... Arguments>
void run_at_width(Band& band, const Arguments&... arguments) {
  switch (band.width / kLanes) {
    case 1: return Loop<1>::run(band, arguments...);
    case 2: return Loop<2>::run(band, arguments...);
    case 3: return Loop<3>::run(band, arguments...);
    default: return Loop<kWidestPanel>::run(band, arguments...);
  }
}

}  // namespace

size_t widest_band() { return kWidestPanel * kLanes; }
void score_band(Band& band, const Matrix& keys, const Matrix& values) { run_at_width<Score>(band, keys, values); }
void exponentiate_band(Band& band, size_t keys) { run_at_width<Exponentiate>(band, keys); }
void add_values_to_band(Band& band, const Matrix& values) { run_at_width<AddValues>(band, values); }

void divide_band(Band& band, size_t value_depth) {
  const size_t width = band.width;
  for (size_t lane = 0; lane < width; lane += kLanes) {
    const Vector factor = hn::Div(splat(1), load(&band.sums[lane]));
    Vector trouble = splat(0);
    for (float *at = band.results + lane, *end = at + value_depth * width; at != end; at += width) {
      const Vector result = hn::Mul(load(at), factor);
      store(result, at);
      trouble = hn::Or(trouble, hn::Sub(result, result));
    }
    store(trouble, &band.troubles[lane]);
  }
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {

size_t widest_band() { return TRACT_DISPATCH(widest_band)(); }

Band::Band(size_t width, const float* queries, float* scores, float* results)
    : width(width), queries(queries), scores(scores), results(results) {
  // From -infinity, a block of keys that are all masked by it would give NaN.
  tops.fill(std::numeric_limits<float>::lowest());
}

void Band::score(const Matrix& keys, const Matrix& values) { TRACT_DISPATCH(score_band)(*this, keys, values); }
void Band::exponentiate(size_t keys) { TRACT_DISPATCH(exponentiate_band)(*this, keys); }
void Band::add_values(const Matrix& values) { TRACT_DISPATCH(add_values_to_band)(*this, values); }
void Band::divide_by_sums(size_t value_depth) { TRACT_DISPATCH(divide_band)(*this, value_depth); }

}  // namespace tract::kernels
#endif
