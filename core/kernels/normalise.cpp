#include "core/kernels/normalise.h"

#include <algorithm>
#include <cmath>

#include "core/kernels/dispatch.h"
#include "core/kernels/sizes.h"
#include "core/kernels/split_work.h"
#include "core/kernels/strided_copy.h"
#include "core/kernels/tuning.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/normalise.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/folds-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {
namespace {

using namespace lanes;

constexpr size_t kGroup = tuning::kRowsNormalisedTogether;

size_t group_size(size_t columns) { return std::clamp<size_t>(tuning::kFloatsNormalisedTogether / columns, 1, kGroup); }

struct ExpBelow {
  float top;
  HWY_INLINE Vector operator()(Vector v) const { return math::exp_of_bounded(hn::Sub(v, splat(top))); }
};

/// A log softmax sums the other powers apart from the greatest, whose 1 would round a small sum away.
HWY_INLINE Vector below_peak(Vector shifted, Vector power) {
  return hn::IfThenZeroElse(hn::Eq(shifted, splat(0)), power);
}

struct ExpBelowPeak {
  float top;
  HWY_INLINE Vector operator()(Vector v) const { return below_peak(hn::Sub(v, splat(top)), ExpBelow{top}(v)); }
};

struct MinusBoth {
  float first, second;
  HWY_INLINE Vector operator()(Vector v) const { return hn::Sub(hn::Sub(v, splat(first)), splat(second)); }
};

struct SquaredDistance {
  float centre;
  HWY_INLINE Vector operator()(Vector v) const {
    const Vector distance = hn::Sub(v, splat(centre));
    return hn::Mul(distance, distance);
  }
};

constexpr size_t kShortRow = 3 * kCount;

/// Short rows are transposed, so that each lane holds one.
void softmax_of_short_rows(const float* x, float* y, size_t rows, size_t columns, bool log) {
  constexpr size_t kRows = 112;
  HWY_ALIGN float transposed[kShortRow][kRows];
  const int64_t along_rows[] = {static_cast<int64_t>(columns), 1};
  const int64_t along_columns[] = {1, kRows};
  for (size_t first = 0; first < rows; first += kRows, x += kRows * columns, y += kRows * columns) {
    const size_t count = std::min(kRows, rows - first);
    const int64_t shape[] = {static_cast<int64_t>(count), static_cast<int64_t>(columns)};
    for (size_t column = 0; column < columns; ++column)
      store(splat(0), &transposed[column][(count - 1) / kCount * kCount]);
    strided_copy(transposed, x, sizeof(float), shape, along_columns, along_rows);
    for (size_t row = 0; row < count; row += kCount) {
      Vector top = load(&transposed[0][row]);
      for (size_t column = 1; column < columns; ++column) top = hn::Max(top, load(&transposed[column][row]));
      Vector sum = splat(0), peaks = splat(0);
      for (size_t column = 0; column < columns; ++column) {
        const Vector shifted = hn::Sub(load(&transposed[column][row]), top);
        const Vector power = math::exp_of_bounded(shifted);
        sum = hn::Add(sum, log ? below_peak(shifted, power) : power);
        if (log) peaks = hn::Add(peaks, hn::IfThenElseZero(hn::Eq(shifted, splat(0)), splat(1)));
        store(log ? shifted : power, &transposed[column][row]);
      }
      const Vector norm = log ? math::log1p(hn::Add(sum, hn::Sub(peaks, splat(1)))) : hn::Div(splat(1), sum);
      for (size_t column = 0; column < columns; ++column) {
        const Vector v = load(&transposed[column][row]);
        store(log ? hn::Sub(v, norm) : hn::Mul(v, norm), &transposed[column][row]);
      }
    }
    strided_copy(y, transposed, sizeof(float), shape, along_rows, along_columns);
  }
}

HWY_NOINLINE void find_tops(const float* x, size_t rows, size_t columns, float* tops) {
  for (size_t row = 0; row < rows; ++row) tops[row] = fold_row<GreatestOfNumbers>(x + row * columns, columns);
}

HWY_NOINLINE void find_sums(const float* x, size_t rows, size_t columns, float* sums) {
  for (size_t row = 0; row < rows; ++row) sums[row] = fold_row<Sum>(x + row * columns, columns);
}

/// y = exp(x - top), and its sum.
HWY_NOINLINE double exponentiate(const float* x, float* y, size_t count, float top) {
  constexpr size_t kRun = 128 * kCount;  // as far as an f32 sum stays accurate
  const ExpBelow power{top};
  double total = 0;
  for (size_t at = 0; at < count;) {
    Vector sums = splat(0);
    const size_t end = std::min(count, at + kRun);
    for (; at + kCount <= end; at += kCount) {
      const Vector v = power(load(x + at));
      store(v, y + at);
      sums = hn::Add(sums, v);
    }
    if (at < end) {
      const Vector v = hn::IfThenElseZero(hn::FirstN(Floats(), end - at), power(load_first(x + at, end - at)));
      store_first(v, y + at, end - at);
      sums = hn::Add(sums, v);
      at = end;
    }
    total += sum(sums);
  }
  return total;
}

}  // namespace

void softmax_rows(const float* x, float* y, size_t rows, size_t columns, bool log, bool may_transpose) {
  if (may_transpose && columns < kShortRow) return softmax_of_short_rows(x, y, rows, columns, log);
  const size_t group = group_size(columns);
  float found[kGroup];
  for (size_t first = 0; first < rows; first += group, x += group * columns, y += group * columns) {
    const size_t count = std::min(group, rows - first);
    find_tops(x, count, columns, found);
    if (!log) {
      for (size_t row = 0; row < count; ++row)
        found[row] = 1 / static_cast<float>(exponentiate(x + row * columns, y + row * columns, columns, found[row]));
      for (size_t row = 0; row < count; ++row)
        map_row(y + row * columns, y + row * columns, columns, Times{found[row]});
      continue;
    }
    for (size_t row = 0; row < count; ++row) {
      constexpr size_t kPiece = 1024;
      HWY_ALIGN float unused[kPiece];
      double total = 0;
      for (size_t at = 0; at < columns; at += kPiece) {
        total += exponentiate(x + row * columns + at, unused, std::min(kPiece, columns - at), found[row]);
      }
      const float log_total = total < 1.0625
                                  ? std::log1p(fold_row<Sum>(x + row * columns, columns, ExpBelowPeak{found[row]}))
                                  : std::log(static_cast<float>(total));
      map_row(x + row * columns, y + row * columns, columns, MinusBoth{found[row], log_total});
    }
  }
}

void layer_norm_rows(const float* x, float* y, size_t rows, size_t columns, const float* scale, const float* offset,
                     float epsilon, bool centres) {
  const size_t group = group_size(columns);
  const auto size = static_cast<float>(columns);
  float means[kGroup] = {};
  float gains[kGroup];
  for (size_t first = 0; first < rows; first += group) {
    const size_t count = std::min(group, rows - first);
    if (centres) find_sums(x, count, columns, means);
    for (size_t row = 0; row < count; ++row) {
      means[row] /= size;
      const float squares = fold_row<Sum>(x + row * columns, columns, SquaredDistance{means[row]});
      gains[row] = 1 / std::sqrt(squares / size + epsilon);
    }
    for (size_t row = 0; row < count; ++row, x += columns, y += columns) {
      const Vector mean = splat(means[row]);
      const Vector gain = splat(gains[row]);
      size_t at = 0;
      for (; at + kCount <= columns; at += kCount) {
        store(hn::MulAdd(hn::Mul(hn::Sub(load(x + at), mean), gain), load(scale + at), load(offset + at)), y + at);
      }
      if (const size_t rest = columns - at; rest > 0) {
        const Vector standard = hn::Mul(hn::Sub(load_first(x + at, rest), mean), gain);
        store_first(hn::MulAdd(standard, load_first(scale + at, rest), load_first(offset + at, rest)), y + at, rest);
      }
    }
  }
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {
namespace {

void either_softmax(const float* x, float* y, size_t rows, size_t columns, bool log, Threads* threads) {
  if (columns == 0) return;
  split_work(threads, rows, 10 + 3 * columns / 2, [&](size_t begin, size_t end, int) {
    TRACT_DISPATCH(softmax_rows)
    (x + begin * columns, y + begin * columns, end - begin, columns, log, rows >= tuning::kMinRowsToTranspose);
  });
}

}  // namespace

void softmax(const float* x, float* y, size_t rows, size_t columns, Threads* threads) {
  either_softmax(x, y, rows, columns, false, threads);
}

void log_softmax(const float* x, float* y, size_t rows, size_t columns, Threads* threads) {
  either_softmax(x, y, rows, columns, true, threads);
}

void layer_norm(const float* x, float* y, size_t rows, size_t columns, const float* scale, const float* offset,
                float epsilon, Threads* threads, bool centres) {
  if (columns == 0) return;
  split_work(threads, rows, 30 + columns / 2, [&](size_t begin, size_t end, int) {
    const auto normalise = TRACT_DISPATCH(layer_norm_rows);
    normalise(x + begin * columns, y + begin * columns, end - begin, columns, scale, offset, epsilon, centres);
  });
}

}  // namespace tract::kernels
#endif
