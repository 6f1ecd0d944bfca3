#include "core/kernels/narrow_product.h"

#include <array>
#include <cstring>

#include "core/kernels/dispatch.h"

#define HWY_TARGET_INCLUDE "core/kernels/narrow_product.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/math-inl.h"
#include "core/kernels/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {
namespace {

using namespace lanes;
using Four = hn::FixedTag<float, 4>;

template <class D>
HWY_INLINE hn::Vec<Four> add_blocks(D /*d*/, hn::Vec<D> v) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return v;
  } else {
    const hn::Half<D> half;
    return add_blocks(half, hn::Add(hn::LowerHalf(half, v), hn::UpperHalf(half, v)));
  }
}

/// The sum of the lanes of each of up to four vectors.
template <size_t Count>
HWY_INLINE hn::Vec<Four> add_lanes(const Vector (&v)[Count]) {
  const auto interleaved_sums = [](Vector a, Vector b) HWY_ATTR {
    return hn::Add(hn::InterleaveLower(Floats(), a, b), hn::InterleaveUpper(Floats(), a, b));
  };
  return add_blocks(
      Floats(), interleaved_sums(interleaved_sums(v[0], v[2 % Count]), interleaved_sums(v[1 % Count], v[3 % Count])));
}

template <size_t Columns>
void multiply_columns(const Product& given, const float* weights, size_t depth) {
  constexpr size_t kRows = Columns == 1 ? 8 : Columns == 2 ? 4 : 3;
  const Product p = given;
  const auto load_four = [](const float* from) HWY_ATTR {
    float four[4] = {};
    std::memcpy(four, from, Columns * sizeof(float));
    return hn::LoadU(Four(), four);
  };
  const auto bias = p.bias != nullptr ? load_four(p.bias) : hn::Zero(Four());
  for (size_t first = 0; first < p.rows; first += kRows) {
    const float* a[kRows];
    Vector sums[kRows][Columns];
    TRACT_UNROLL for (size_t r = 0; r < kRows; ++r) {
      const size_t row = std::min(first + r, p.rows - 1);
      a[r] = p.a + (p.row_offsets != nullptr ? p.row_offsets[row] : row * p.a_stride);
      TRACT_UNROLL for (size_t c = 0; c < Columns; ++c) sums[r][c] = splat(0);
    }
    const float* b = weights;
    const auto accumulate = [&](size_t k, size_t count) HWY_ATTR __attribute__((always_inline)) {
      TRACT_UNROLL for (size_t r = 0; r < kRows; ++r) {
        const Vector values = count == kLanes ? load_once(a[r] + k) : load_first(a[r] + k, count);
        TRACT_UNROLL for (size_t c = 0; c < Columns; ++c) sums[r][c] =
            hn::MulAdd(values, load(b + c * kLanes), sums[r][c]);
      }
      b += Columns * kLanes;
    };
    for (size_t tap = 0; tap < p.taps; ++tap) {
      size_t k = p.tap_offsets != nullptr ? p.tap_offsets[tap] : 0;
      for (size_t whole = depth / kLanes; whole > 0; --whole, k += kLanes) accumulate(k, kLanes);
      if (depth % kLanes != 0) accumulate(k, depth % kLanes);
    }
    TRACT_UNROLL for (size_t r = 0; r < kRows; ++r) {
      if (first + r == p.rows) break;
      auto result = hn::Add(add_lanes(sums[r]), bias);
      if (p.addend != nullptr) result = hn::Add(result, load_four(p.addend + (first + r) * p.addend_stride));
      result = math::clamp(result, hn::Set(Four(), p.min), hn::Set(Four(), p.max));
      store_first(Four(), result, p.c + (first + r) * p.c_stride, Columns);
    }
  }
}

}  // namespace

void multiply_narrow(const Product& product, const float* weights, size_t depth, size_t columns) {
  static constexpr std::array kByColumns = {multiply_columns<1>, multiply_columns<2>, multiply_columns<3>,
                                            multiply_columns<4>};
  kByColumns[columns - 1](product, weights, depth);
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {

NarrowMatrix::NarrowMatrix(std::span<const Matrix> parts, size_t taps, const float* column_scale)
    : tap_depth_(parts.size() * parts[0].rows / taps), columns_(parts[0].columns) {
  const size_t lanes = PanelLayout(0, 0, isa_).lanes;
  const size_t tap_floats = round_up(tap_depth_, lanes) * columns_;
  weights_ = AlignedFloats(taps * tap_floats);
  std::fill_n(weights_.data(), taps * tap_floats, 0.0F);
  float* tap = weights_.data();
  size_t k = 0;
  for (const Matrix& part : parts) {
    for (size_t row = 0; row < part.rows; ++row) {
      const size_t lane = k & (lanes - 1);
      for (size_t column = 0; column < columns_; ++column) {
        float* weight = tap + (k - lane) * columns_ + column * lanes + lane;
        std::memcpy(weight, static_cast<const void*>(part.at(row, column)), sizeof(float));
        if (column_scale != nullptr) *weight *= column_scale[column];
      }
      if (++k < tap_depth_) continue;
      k = 0;
      tap += tap_floats;
    }
  }
}

std::optional<size_t> NarrowMatrix::cycles_per_row(const PanelLayout& layout, size_t taps) {
  if (layout.columns > 4 || layout.depth == 0) return std::nullopt;
  return 6 + taps * divide_up(layout.depth / taps, layout.lanes) * (2 * layout.columns + 1) / 4;
}

void NarrowMatrix::multiply(const Product& product) const {
  TRACT_DISPATCH_TO(isa_, multiply_narrow)(product, weights_.data(), tap_depth_, columns_);
}

}  // namespace tract::kernels
#endif
