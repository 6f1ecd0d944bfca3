#include "core/kernels/typed_products.h"

#include <algorithm>

#include "core/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/typed_products.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class V>
HWY_INLINE V multiply_add(V a, V b, V sum) {
  if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
    return hn::MulAdd(a, b, sum);
  } else {
    return hn::Add(a * b, sum);
  }
}

template <class T>
void multiply_as(const TypedProduct& p, const T* a, const T* b, T* c, T* panel) {
  constexpr size_t kRows = 6;
  const hn::ScalableTag<T> d;
  constexpr size_t kHalf = hn::MaxLanes(d);
  constexpr size_t kWidth = 2 * kHalf;
  const size_t a_step = p.transpose_a ? p.rows : 1;
  for (size_t column = 0; column < p.columns; column += kWidth) {
    const size_t width = std::min(kWidth, p.columns - column);
    // Tiles at the far edges repeat the last column and the last row.
    for (size_t k = 0; k < p.depth; ++k) {
      if (width == kWidth && !p.transpose_b) {
        hwy::CopyBytes<kWidth * sizeof(T)>(b + k * p.columns + column, panel + k * kWidth);
        continue;
      }
      for (size_t i = 0; i < kWidth; ++i) {
        const size_t at = column + std::min(i, width - 1);
        panel[k * kWidth + i] = b[p.transpose_b ? at * p.depth + k : k * p.columns + at];
      }
    }
    for (size_t row = 0; row < p.rows; row += kRows) {
      const T* starts[kRows];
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
          sums[r][0] = multiply_add(value, low, sums[r][0]);
          sums[r][1] = multiply_add(value, high, sums[r][1]);
        }
      }
      T tile[kRows][kWidth];
      TRACT_UNROLL for (size_t r = 0; r < kRows; ++r) {
        hn::StoreU(sums[r][0], d, tile[r]);
        hn::StoreU(sums[r][1], d, tile[r] + kHalf);
      }
      for (size_t r = 0; r < std::min(kRows, p.rows - row); ++r) {
        T* to = c + (row + r) * p.columns + column;
        width == kWidth ? hwy::CopyBytes<sizeof tile[r]>(tile[r], to) : void(std::copy_n(tile[r], width, to));
      }
    }
  }
}

template <class T>
void depthwise_as(std::span<const std::byte* const> pixels, const T* filter, size_t channels, T* y) {
  const hn::ScalableTag<T> d;
  size_t channel = 0;
  for (; channel + hn::Lanes(d) <= channels; channel += hn::Lanes(d)) {
    auto sum = hn::Zero(d);
    for (size_t tap = 0; tap < pixels.size(); ++tap) {
      sum = multiply_add(hn::LoadU(d, reinterpret_cast<const T*>(pixels[tap]) + channel),
                         hn::LoadU(d, filter + tap * channels + channel), sum);
    }
    hn::StoreU(sum, d, y + channel);
  }
  for (; channel < channels; ++channel) {
    T sum = 0;
    for (size_t tap = 0; tap < pixels.size(); ++tap)
      sum += reinterpret_cast<const T*>(pixels[tap])[channel] * filter[tap * channels + channel];
    y[channel] = sum;
  }
}

template <class Visit>
HWY_INLINE void visit_sum_type(Storage storage, Visit visit) {
  storage == Storage::F64 ? visit(double()) : storage == Storage::I32 ? visit(uint32_t()) : visit(uint64_t());
}

}  // namespace

void multiply_typed(const TypedProduct& p, const void* a, const void* b, void* c, void* panel) {
  visit_sum_type(p.storage, [&]<class T>(T) {
    multiply_as(p, static_cast<const T*>(a), static_cast<const T*>(b), static_cast<T*>(c), static_cast<T*>(panel));
  });
}

void sum_depthwise(Storage storage, std::span<const std::byte* const> pixels, const void* filter, size_t channels,
                   void* y) {
  visit_sum_type(
      storage, [&]<class T>(T) { depthwise_as(pixels, static_cast<const T*>(filter), channels, static_cast<T*>(y)); });
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {

size_t TypedProduct::scratch_bytes() const { return depth * 2 * kWidestVector * sizeof(float); }

void TypedProduct::run(const void* a, const void* b, void* c, void* scratch) const {
  TRACT_DISPATCH(multiply_typed)(*this, a, b, c, scratch);
}

void typed_depthwise(Storage storage, std::span<const std::byte* const> pixels, const void* filter, size_t channels,
                     void* y) {
  TRACT_DISPATCH(sum_depthwise)(storage, pixels, filter, channels, y);
}

}  // namespace tract::kernels
#endif
