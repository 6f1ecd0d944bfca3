#include "core/kernels/vector_product.h"

#include <algorithm>

#include "core/kernels/dispatch.h"

#define HWY_TARGET_INCLUDE "core/kernels/vector_product.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/lane_sums-inl.h"
#include "core/kernels/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {
namespace {

using namespace lanes;

/// For dense rows: adds them up, each times its element of `x`. The last vector has `tail` columns.
template <size_t Vectors>
void weigh_rows(const float* x, const Matrix& b, size_t tail, float scale, float* y) {
  constexpr size_t kLast = Vectors - 1;
  // Even and odd rows have their own sums, to hide the latency of a multiply-add.
  Vector sums[2][Vectors];
  TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) sums[0][v] = sums[1][v] = splat(0);
  const auto add_row = [&](Vector(&to)[Vectors], size_t row) HWY_ATTR {
    const float* from = b.at(row, 0);
    TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) to[v] =
        hn::MulAdd(splat(x[row]), v == kLast ? load_first(from + v * kLanes, tail) : load(from + v * kLanes), to[v]);
  };
  for (size_t row = 0; row + 1 < b.rows; row += 2) {
    add_row(sums[0], row);
    add_row(sums[1], row + 1);
  }
  if (b.rows % 2 != 0) add_row(sums[0], b.rows - 1);
  TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v)
      store_first(hn::Mul(hn::Add(sums[0][v], sums[1][v]), splat(scale)), y + v * kLanes, v == kLast ? tail : kLanes);
}

/// For dense columns: the dot product of `x` with four at a time.
void dot_columns(const float* x, const Matrix& b, float scale, float* y) {
  const size_t whole = b.rows / kLanes * kLanes, rest = b.rows - whole;
  for (size_t column = 0; column < b.columns; column += 4) {
    const float* from[4];
    Vector sums[4];
    TRACT_UNROLL for (size_t i = 0; i < 4; ++i) {
      from[i] = b.at(0, std::min(column + i, b.columns - 1));
      sums[i] = splat(0);
    }
    for (size_t k = 0; k < whole; k += kLanes) {
      TRACT_UNROLL for (size_t i = 0; i < 4; ++i) sums[i] = hn::MulAdd(load(x + k), load(from[i] + k), sums[i]);
    }
    if (rest != 0) {
      TRACT_UNROLL for (size_t i = 0; i < 4; ++i) sums[i] =
          hn::MulAdd(load_first(x + whole, rest), load_first(from[i] + whole, rest), sums[i]);
    }
    store_first(Four(), hn::Mul(add_lanes(sums), hn::Set(Four(), scale)), y + column,
                std::min<size_t>(4, b.columns - column));
  }
}

}  // namespace

void multiply_vector(const float* x, const Matrix& b, float scale, float* y) {
  if (b.row_stride == 1 && b.column_stride != 1) return dot_columns(x, b, scale, y);
  const size_t step = b.column_stride == 1 ? 4 * kLanes : 1;
  for (size_t column = 0; column < b.columns; column += step) {
    const Matrix part = b.slice({column, std::min(column + step, b.columns)});
    const size_t tail = (part.columns - 1) % kLanes + 1;
    switch (divide_up(part.columns, kLanes)) {
      case 1: weigh_rows<1>(x, part, tail, scale, y + column); break;
      case 2: weigh_rows<2>(x, part, tail, scale, y + column); break;
      case 3: weigh_rows<3>(x, part, tail, scale, y + column); break;
      default: weigh_rows<4>(x, part, tail, scale, y + column);
    }
  }
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {

void multiply_vector(const float* x, const Matrix& b, float scale, float* y) {
  TRACT_DISPATCH(multiply_vector)(x, b, scale, y);
}

}  // namespace tract::kernels
#endif
