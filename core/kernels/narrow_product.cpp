#include "core/kernels/narrow_product.h"

#include <array>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "core/kernels/dispatch.h"

#define HWY_TARGET_INCLUDE "core/kernels/narrow_product.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/lane_sums-inl.h"
#include "core/kernels/math-inl.h"
#include "core/kernels/registers-inl.h"
#include "core/kernels/tuning.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {
namespace {

using namespace lanes;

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
      a[r] = p.row_start(std::min(first + r, p.rows - 1));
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
      size_t k = p.tap_start(tap);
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

/// Two neighbouring floats in every pair of lanes, or only the first and a zero.
template <size_t Count>
HWY_INLINE Vector splat_pair(const float* from) {
  std::conditional_t<Count == 2, double, uint32_t> bits;
  std::memcpy(&bits, from, sizeof bits);
  return hn::BitCast(Floats(),
                     hn::Set(hn::Repartition<std::conditional_t<Count == 2, double, uint64_t>, Floats>(), bits));
}

template <size_t Count, size_t Rows, size_t Vectors>
HWY_INLINE void accumulate_pair(Vector (&sums)[Rows][Vectors], const float* const (&a)[Rows], size_t k,
                                const float* b) {
  Vector weights[Vectors];
  TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) weights[v] = load_once(b + v * kLanes);
  TRACT_UNROLL for (size_t r = 0; r < Rows; ++r) {
    const Vector pair = splat_pair<Count>(a[r] + k);
    TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) sums[r][v] = hn::MulAdd(pair, weights[v], sums[r][v]);
  }
}

template <size_t Vectors>
void multiply_pairs(const Product& given, const float* weights, size_t depth, size_t columns) {
  constexpr size_t kRows = tile_rows(Vectors), kResults = divide_up(Vectors, 2);
  const Product p = given;
  const size_t last_count = columns - (kResults - 1) * kLanes;
  for (size_t first = 0; first < p.rows; first += kRows) {
    const float* a[kRows];
    Vector sums[kRows][Vectors];
    TRACT_UNROLL for (size_t r = 0; r < kRows; ++r) {
      a[r] = p.row_start(std::min(first + r, p.rows - 1));
      TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) sums[r][v] = splat(0);
    }
    const float* b = weights;
    for (size_t tap = 0; tap < p.taps; ++tap) {
      size_t k = p.tap_start(tap);
      for (const size_t end = k + depth / 2 * 2; k != end; k += 2, b += Vectors * kLanes)
        accumulate_pair<2>(sums, a, k, b);
      if (depth % 2 == 0) continue;
      accumulate_pair<1>(sums, a, k, b);
      b += Vectors * kLanes;
    }
    TRACT_UNROLL for (size_t i = 0; i < kResults; ++i) {
      const size_t column = i * kLanes, count = i + 1 < kResults ? kLanes : last_count;
      const Vector bias = p.bias != nullptr ? load_first(p.bias + column, count) : splat(0);
      TRACT_UNROLL for (size_t r = 0; r < kRows; ++r) {
        if (first + r == p.rows) break;
        const Vector low = sums[r][2 * i], high = sums[r][std::min(2 * i + 1, Vectors - 1)];
        Vector result = hn::Add(hn::Add(hn::ConcatEven(Floats(), high, low), hn::ConcatOdd(Floats(), high, low)), bias);
        if (p.addend != nullptr)
          result = hn::Add(result, load_first(p.addend + (first + r) * p.addend_stride + column, count));
        store_first(math::clamp(result, splat(p.min), splat(p.max)), p.c + (first + r) * p.c_stride + column, count);
      }
    }
  }
}

}  // namespace

void multiply_paired(const Product& product, const float* weights, size_t depth, size_t columns) {
  if constexpr (kLanes >= tuning::kMinLanesForPairs) {
    switch (divide_up(2 * columns, kLanes)) {
      case 1: return multiply_pairs<1>(product, weights, depth, columns);
      case 2: return multiply_pairs<2>(product, weights, depth, columns);
      case 3: return multiply_pairs<3>(product, weights, depth, columns);
      default: return multiply_pairs<5>(product, weights, depth, columns);
    }
  }
}

void multiply_narrow(const Product& product, const float* weights, size_t depth, size_t columns) {
  static constexpr std::array kByColumns = {multiply_columns<1>, multiply_columns<2>, multiply_columns<3>,
                                            multiply_columns<4>};
  kByColumns[columns - 1](product, weights, depth);
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {

namespace {

struct Form {
  size_t run;  ///< of the depth, that a vector holds for each of its columns
  size_t cycles_per_row;
};

std::optional<Form> best_form(const PanelLayout& layout, size_t taps) {
  if (layout.depth == 0) return std::nullopt;
  const size_t depth = layout.depth / taps, vectors = divide_up(2 * layout.columns, layout.lanes);
  std::optional<Form> best;
  if (layout.columns <= 4)
    best = {layout.lanes,
            tuning::kNarrowRowCycles + taps * divide_up(depth, layout.lanes) * (2 * layout.columns + 1) / 4};
  const bool may_pair = layout.lanes >= tuning::kMinLanesForPairs &&
                        layout.size() * sizeof(float) <= tuning::kPairedWeightsOfL2.of(cache_sizes().l2);
  if (!may_pair || vectors == 4 || vectors > 5) return best;
  const size_t cycles = taps * divide_up(depth, 2) * vectors / 2 + vectors + tuning::kPairedRowCycles;
  return best && best->cycles_per_row <= cycles ? best : Form{2, cycles};
}

}  // namespace

NarrowMatrix::NarrowMatrix(std::span<const Matrix> parts, size_t taps, const float* column_scale)
    : tap_depth_(parts.size() * parts[0].rows / taps), columns_(parts[0].columns) {
  const PanelLayout layout(taps * tap_depth_, columns_, isa_);
  const size_t run = best_form(layout, taps)->run;
  is_paired_ = run == 2;
  const size_t run_floats = round_up(run * columns_, layout.lanes);
  const size_t tap_floats = divide_up(tap_depth_, run) * run_floats;
  weights_ = AlignedFloats(taps * tap_floats);
  std::fill_n(weights_.data(), taps * tap_floats, 0.0F);
  float* tap = weights_.data();
  size_t k = 0;
  for (const Matrix& part : parts) {
    for (size_t row = 0; row < part.rows; ++row) {
      float* weight = tap + k / run * run_floats + k % run;
      for (size_t column = 0; column < columns_; ++column, weight += run) {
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
  const std::optional<Form> form = best_form(layout, taps);
  return form ? std::optional(form->cycles_per_row) : std::nullopt;
}

void NarrowMatrix::multiply(const Product& product) const {
  const auto kernel = is_paired_ ? TRACT_DISPATCH_TO(isa_, multiply_paired) : TRACT_DISPATCH_TO(isa_, multiply_narrow);
  kernel(product, weights_.data(), tap_depth_, columns_);
}

}  // namespace tract::kernels
#endif
