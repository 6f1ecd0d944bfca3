#include "core/kernels/f64_product.h"

#include <algorithm>

#include "core/kernels/dispatch.h"
#include "core/kernels/element_loops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/f64_product.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

void multiply_f64(const F64Product& p, const double* a, const double* b, double* c, double* panel) {
  constexpr size_t kRows = 6;
  constexpr size_t kHalf = lanes::kCount / 2;
  constexpr size_t kWidth = 2 * kHalf;
  const hn::ScalableTag<double> d;
  const size_t a_step = p.transpose_a ? p.rows : 1;
  for (size_t column = 0; column < p.columns; column += kWidth) {
    const size_t width = std::min(kWidth, p.columns - column);
    // Tiles at the far edges repeat the last column and the last row.
    for (size_t k = 0; k < p.depth; ++k) {
      TRACT_UNROLL for (size_t i = 0; i < kWidth; ++i) {
        const size_t at = column + std::min(i, width - 1);
        panel[k * kWidth + i] = b[p.transpose_b ? at * p.depth + k : k * p.columns + at];
      }
    }
    for (size_t row = 0; row < p.rows; row += kRows) {
      const double* starts[kRows];
      hn::Vec<decltype(d)> sums[kRows][2];
      TRACT_UNROLL for (size_t r = 0; r < kRows; ++r) {
        starts[r] = a + std::min(row + r, p.rows - 1) * (p.transpose_a ? 1 : p.depth);
        sums[r][0] = sums[r][1] = hn::Zero(d);
      }
      for (size_t k = 0; k < p.depth; ++k) {
        const auto low = hn::LoadU(d, panel + k * kWidth);
        const auto high = hn::LoadU(d, panel + k * kWidth + kHalf);
        TRACT_UNROLL for (size_t r = 0; r < kRows; ++r) {
          const auto value = hn::Set(d, starts[r][k * a_step]);
          sums[r][0] = hn::MulAdd(value, low, sums[r][0]);
          sums[r][1] = hn::MulAdd(value, high, sums[r][1]);
        }
      }
      double tile[kRows][kWidth];
      TRACT_UNROLL for (size_t r = 0; r < kRows; ++r) {
        hn::StoreU(sums[r][0], d, tile[r]);
        hn::StoreU(sums[r][1], d, tile[r] + kHalf);
      }
      for (size_t r = 0; r < std::min(kRows, p.rows - row); ++r)
        std::copy_n(tile[r], width, c + (row + r) * p.columns + column);
    }
  }
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {

size_t F64Product::scratch_bytes() const { return depth * kWidestVector * sizeof(double); }

void F64Product::run(const double* a, const double* b, double* c, double* scratch) const {
  TRACT_DISPATCH(multiply_f64)(*this, a, b, c, scratch);
}

}  // namespace tract::kernels
#endif
