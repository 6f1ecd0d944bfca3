#include "core/kernels/fft.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <mutex>
#include <numbers>
#include <vector>

#include "core/kernels/dispatch.h"
#include "core/kernels/strided_copy.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/fft.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// One complex number of each of the rows in a group. In memory, the vector of real parts comes first.
template <class T>
struct Numbers {
  using Tag = hn::ScalableTag<T>;
  static constexpr size_t kLanes = hn::MaxLanes(Tag());

  static Numbers load(const T* all, size_t i) {
    return {hn::Load(Tag(), all + 2 * i * kLanes), hn::Load(Tag(), all + (2 * i + 1) * kLanes)};
  }
  void store(T* all, size_t i) const {
    hn::Store(re, Tag(), all + 2 * i * kLanes);
    hn::Store(im, Tag(), all + (2 * i + 1) * kLanes);
  }
  Numbers operator+(const Numbers& other) const { return {hn::Add(re, other.re), hn::Add(im, other.im)}; }
  Numbers operator-(const Numbers& other) const { return {hn::Sub(re, other.re), hn::Sub(im, other.im)}; }
  Numbers conjugate() const { return {re, hn::Neg(im)}; }
  Numbers times_minus_i() const { return {im, hn::Neg(re)}; }
  Numbers times(T factor) const { return {hn::Mul(re, hn::Set(Tag(), factor)), hn::Mul(im, hn::Set(Tag(), factor))}; }
  Numbers times(const double* root) const {
    const auto c = hn::Set(Tag(), T(root[0])), s = hn::Set(Tag(), T(root[1]));
    return {hn::NegMulAdd(im, s, hn::Mul(re, c)), hn::MulAdd(im, c, hn::Mul(re, s))};
  }

  hn::Vec<Tag> re, im;
};

// Stockham's radix-4 passes from `x` to `y` and back, which need no reordering. Gives the buffer with the result.
// `roots + step * k` is exp(-2 pi i k / size).
template <class T>
T* forward_passes(T* x, T* y, size_t size, const double* roots, size_t step) {
  using N = Numbers<T>;
  size_t run = 1;
  for (; size / run >= 4; run *= 4, std::swap(x, y)) {
    const size_t quarter = size / 4;
    for (size_t first = 0; first < quarter; first += run) {
      for (size_t i = first, to = 4 * first; i < first + run; ++i, ++to) {
        const N a = N::load(x, i), b = N::load(x, i + quarter), c = N::load(x, i + 2 * quarter),
                d = N::load(x, i + 3 * quarter);
        const N even = a + c, odd = b + d, gap = a - c, turned = (b - d).times_minus_i();
        (even + odd).store(y, to);
        (gap + turned).times(roots + first * step).store(y, to + run);
        (even - odd).times(roots + 2 * first * step).store(y, to + 2 * run);
        (gap - turned).times(roots + 3 * first * step).store(y, to + 3 * run);
      }
    }
  }
  for (size_t i = 0; run < size && i < run; ++i) {
    const N a = N::load(x, i), b = N::load(x, i + run);
    (a + b).store(x, i);
    (a - b).store(x, i + run);
  }
  return x;
}

// Between the spectrum of 2 * size reals and that of their pairs taken as complex numbers. One formula goes both
// ways, if the way back is conjugated before and after.
template <class T>
void untangle(T* z, size_t size, const double* roots) {
  using N = Numbers<T>;
  for (size_t k = 0; k <= size / 2; ++k) {
    const N a = N::load(z, k), b = N::load(z, size - k).conjugate();
    const N even = (a + b).times(T(0.5)), odd = (a - b).times_minus_i().times(T(0.5)).times(roots + 2 * k);
    (even + odd).store(z, k);
    (even - odd).conjugate().store(z, size - k);
  }
}

// The inverse transform is the conjugate of the forward transform of the conjugate.
template <class T>
void transform_rows(FftKind kind, const T* x, T* y, size_t rows, size_t length, const double* roots) {
  using N = Numbers<T>;
  constexpr auto kLanes = int64_t(N::kLanes);
  const bool is_real = kind >= FftKind::RealForward,
             is_inverse = kind == FftKind::Inverse || kind == FftKind::RealInverse;
  const size_t size = is_real ? length / 2 : length, buffer = 2 * (size + 1) * kLanes;
  const auto x_pitch = int64_t(2 * (size + (kind == FftKind::RealInverse)));
  const auto y_pitch = int64_t(2 * (size + (kind == FftKind::RealForward)));
  std::vector<T> memory(2 * buffer + kLanes);
  T* const first = memory.data() + -reinterpret_cast<uintptr_t>(memory.data()) % (kLanes * sizeof(T)) / sizeof(T);
  using Pair = std::array<int64_t, 2>;
  for (size_t row = 0; row < rows; row += kLanes) {
    const int64_t count = std::min<int64_t>(kLanes, int64_t(rows - row));
    strided_copy(first, x + row * x_pitch, sizeof(T), Pair{x_pitch, count}, Pair{kLanes, 1}, Pair{1, x_pitch});
    for (int64_t i = 0; is_inverse && i < x_pitch / 2; ++i)
      N::load(first, i).conjugate().times(1 / T(size)).store(first, i);
    if (kind == FftKind::RealInverse) {
      for (const size_t end : {size_t{0}, size}) std::fill_n(first + (2 * end + 1) * kLanes, kLanes, 0);
      untangle(first, size, roots);
    }
    T* const z = forward_passes(first, first + buffer, size, roots, is_real ? 4 : 2);
    if (kind == FftKind::RealForward) {
      N::load(z, 0).store(z, size);
      untangle(z, size, roots);
    }
    for (size_t i = 0; is_inverse && i < size; ++i) N::load(z, i).conjugate().store(z, i);
    strided_copy(y + row * y_pitch, z, sizeof(T), Pair{count, y_pitch}, Pair{y_pitch, 1}, Pair{1, kLanes});
  }
}

constexpr auto& transform_floats = transform_rows<float>;
constexpr auto& transform_doubles = transform_rows<double>;

}  // namespace
}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {
namespace {

// The cosine and the sine of -2 pi k / length for each k, worked out once.
const double* roots_of_unity(size_t length) {
  static std::array<std::once_flag, 16> ready;
  static std::array<std::vector<double>, 16> tables;
  std::vector<double>& roots = tables[std::countr_zero(length)];
  std::call_once(ready[std::countr_zero(length)], [&] {
    for (size_t k = 0; k < length; ++k) {
      const double angle = -2 * std::numbers::pi * double(k) / double(length);
      roots.insert(roots.end(), {std::cos(angle), std::sin(angle)});
    }
  });
  return roots.data();
}

}  // namespace

void fft_rows(FftKind kind, const float* x, float* y, size_t rows, size_t length) {
  TRACT_DISPATCH(transform_floats)(kind, x, y, rows, length, roots_of_unity(length));
}

void fft_rows(FftKind kind, const double* x, double* y, size_t rows, size_t length) {
  TRACT_DISPATCH(transform_doubles)(kind, x, y, rows, length, roots_of_unity(length));
}

}  // namespace tract::kernels
#endif
