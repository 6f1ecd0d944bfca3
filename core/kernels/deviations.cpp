#include "core/kernels/deviations.h"

#include <algorithm>

#include "core/kernels/dispatch.h"
#include "core/kernels/sizes.h"
#include "core/kernels/split_work.h"

#define HWY_TARGET_INCLUDE "core/kernels/deviations.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/folds-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {

void sum_band_deviations(const float* x, const float* centres, size_t rows, size_t columns, float factor, float* sums,
                         float* squares) {
  using namespace lanes;
  for (size_t first = 0; first < rows; first += tuning::kRowsReducedTogether) {
    const size_t end = std::min(rows, first + tuning::kRowsReducedTogether);
    for (size_t column = 0; column < columns; column += kCount) {
      const size_t count = std::min(kCount, columns - column);
      const Vector centre = load_first(centres + column, count);
      Vector sum = splat(0), square = splat(0);
      for (size_t row = first; row < end; ++row) {
        const Vector deviation = hn::Sub(load_first(x + row * columns + column, count), centre);
        sum = hn::Add(sum, deviation);
        square = hn::MulAdd(deviation, deviation, square);
      }
      const auto add_to = [&](Vector part, float* to) HWY_ATTR {
        store_first(hn::MulAdd(part, splat(factor), first == 0 ? splat(0) : load_first(to, count)), to, count);
      };
      add_to(sum, sums + column);
      add_to(square, squares + column);
    }
  }
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {

size_t deviation_bands(size_t rows) {
  constexpr size_t kBandRows = 128;  // as far as an f32 sum stays accurate
  return divide_up(rows, kBandRows);
}

bool deviations_pay(AroundAxis shape) {
  return shape.outer != 0 && shape.inner >= kLineFloats && shape.count >= 2 * tuning::kRowsReducedTogether;
}

void sum_deviations(const float* x, const float* centres, AroundAxis shape, float factor, float* sums, float* squares,
                    Threads* threads) {
  const size_t bands = deviation_bands(shape.count), inner = shape.inner;
  split_work(threads, shape.outer * bands, shape.count / bands * inner / 8, [&](size_t begin, size_t end, int) {
    for (size_t task = begin; task < end; ++task) {
      const size_t item = task / bands;
      const Interval rows = part_of(shape.count, task % bands, bands);
      const auto sum_band = TRACT_DISPATCH(sum_band_deviations);
      sum_band(x + (item * shape.count + rows.begin) * inner, centres + item * inner, rows.size(), inner, factor,
               sums + task * inner, squares + task * inner);
    }
  });
}

}  // namespace tract::kernels
#endif
