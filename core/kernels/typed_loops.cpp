#include "core/kernels/typed_loops.h"

#include <algorithm>
#include <complex>
#include <type_traits>

#include "core/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/typed_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {
namespace {

using namespace element_traits;

/// Unlike `std::isnan`, it converts no integer.
template <class T>
bool is_nan(T x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

/// Rounded towards zero. No vector unit divides integers, but for 32 bits a division in f64 is exact enough.
template <class T>
T quotient(T x, T y) {
  return sizeof(T) <= 4 ? static_cast<T>(static_cast<double>(x) / static_cast<double>(y)) : x / y;
}

/// Whether the quotient was rounded up, as 0 or 1.
template <class T>
T rounds_up(T x, T y) {
  return T{quotient(x, y) * y != x} & T{(x ^ y) < 0};
}

#define TYPED(types, expression)            \
  static constexpr unsigned kTypes = types; \
  template <class T>                        \
  static auto scalar(T x, T y) {            \
    return expression;                      \
  }
#include "core/kernels/element_forms-inl.h"

template <ElementFn fn, class T>
auto apply(T a, T b) {
  return static_cast<std::conditional_t<has_trait(fn, kPredicate), uint8_t, T>>(Forms<fn>::scalar(a, b));
}

template <ElementFn fn, class T>
void combine(void* out, const void* a, const void* b, const void* /*c*/, size_t count, unsigned /*moving*/) {
  auto* y = static_cast<decltype(apply<fn>(T(), T()))*>(out);
#pragma omp simd
  for (size_t i = 0; i < count; ++i) y[i] = apply<fn>(static_cast<const T*>(a)[i], static_cast<const T*>(b)[i]);
}

template <class From, class To>
void convert(void* out, const void* a, const void* /*b*/, const void* /*c*/, size_t count, unsigned /*moving*/) {
#pragma omp simd
  for (size_t i = 0; i < count; ++i) static_cast<To*>(out)[i] = static_cast<To>(static_cast<const From*>(a)[i]);
}

template <class Bits>
void choose(void* out, const void* a, const void* b, const void* c, size_t count, unsigned /*moving*/) {
#pragma omp simd
  for (size_t i = 0; i < count; ++i) {
    const Bits mask = -Bits{static_cast<const uint8_t*>(a)[i] != 0};
    static_cast<Bits*>(out)[i] = (static_cast<const Bits*>(b)[i] & mask) | (static_cast<const Bits*>(c)[i] & ~mask);
  }
}

template <ElementFn fn, class T>
HWY_INLINE void fold_into(T* y, const T* x, size_t count) {
#pragma omp simd
  for (size_t i = 0; i < count; ++i) y[i] = apply<fn>(y[i], x[i]);
}

template <ElementFn fn, class T>
T fold_row(const T* x, size_t count) {
  constexpr size_t kAbreast = 256 / sizeof(T);
  const T* const end = x + count;
  T total = *x;
  if (count >= 2 * kAbreast) {
    T partial[kAbreast];
    std::copy_n(x, kAbreast, partial);
    for (x += kAbreast; x + kAbreast <= end; x += kAbreast) fold_into<fn>(partial, x, kAbreast);
    for (size_t half = kAbreast / 2; half > 0; half /= 2) fold_into<fn>(partial, partial + half, half);
    total = partial[0];
  } else {
    ++x;
  }
  while (x < end) total = apply<fn>(total, *x++);
  return total;
}

template <ElementFn fn, class T>
void fold_axis(const void* in, void* out, AroundAxis shape) {
  const auto* x = static_cast<const T*>(in);
  auto* y = static_cast<T*>(out);
  for (size_t outer = 0; outer < shape.outer; ++outer, x += shape.count * shape.inner, y += shape.inner) {
    if (shape.inner == 1) {
      *y = fold_row<fn>(x, shape.count);
      continue;
    }
    std::copy_n(x, shape.inner, y);
    for (size_t row = 1; row < shape.count; ++row) fold_into<fn>(y, x + row * shape.inner, shape.inner);
  }
}

/// With Add, it gives the mean.
template <ElementFn fn, class T>
void pool(std::span<const std::byte* const> pixels, size_t channels, void* out) {
  auto* y = static_cast<T*>(out);
  std::copy_n(reinterpret_cast<const T*>(pixels[0]), channels, y);
  for (const std::byte* pixel : pixels.subspan(1)) fold_into<fn>(y, reinterpret_cast<const T*>(pixel), channels);
  if constexpr (fn == ElementFn::Add) {
    const auto count = static_cast<T>(pixels.size());
#pragma omp simd
    for (size_t i = 0; i < channels; ++i) y[i] /= count;
  }
}

template <ElementFn fn, class T, unsigned kType>
constexpr ElementLoop loop_if_any() {
  if constexpr (requires { requires(Forms<fn>::kTypes & kType) != 0; }) return combine<fn, T>;
  return nullptr;
}

/// `find(T())` for the type so stored; null for a type that has no loops here.
template <class Find>
auto by_type(Storage storage, Find find) -> decltype(find(double())) {
  if (storage == Storage::I32) return find(int32_t());
  if (storage == Storage::I64) return find(int64_t());
  return storage == Storage::F64 ? find(double()) : nullptr;
}

/// The same, and for U8.
template <class Find>
auto by_folded_type(Storage storage, Find find) -> decltype(find(double())) {
  return storage == Storage::U8 ? find(uint8_t()) : by_type(storage, find);
}

/// Mul or Div. In f64, no step of the textbook formulas overflows. They fail only at zeros and infinities, with a NaN.
template <ElementFn fn>
void combine_complex(void* out, const void* a, const void* b, const void* /*c*/, size_t count, unsigned /*moving*/) {
  constexpr size_t kBlock = 128;
  for (size_t first = 0; first < count; first += kBlock) {
    const float *x = static_cast<const float*>(a) + 2 * first, *y = static_cast<const float*>(b) + 2 * first;
    const size_t size = std::min(kBlock, count - first);
    float block[2 * kBlock];
    unsigned nans = 0;
#pragma omp simd reduction(| : nans)
    for (size_t i = 0; i < size; ++i) {
      const double p = x[2 * i], q = x[2 * i + 1], r = y[2 * i],
                   s = fn == ElementFn::Mul ? y[2 * i + 1] : -y[2 * i + 1];
      const double scale = fn == ElementFn::Mul ? 1 : 1 / (r * r + s * s);
      block[2 * i] = static_cast<float>((p * r - q * s) * scale);
      block[2 * i + 1] = static_cast<float>((p * s + q * r) * scale);
      nans |= unsigned{is_nan(block[2 * i])} | unsigned{is_nan(block[2 * i + 1])};
    }
    for (size_t i = 0; nans != 0 && i < 2 * size; i += 2) {
      const std::complex<double> left(x[i], x[i + 1]), right(y[i], y[i + 1]);
      const std::complex<double> result = fn == ElementFn::Mul ? left * right : left / right;
      block[i] = static_cast<float>(result.real());
      block[i + 1] = static_cast<float>(result.imag());
    }
    std::copy_n(block, 2 * size, static_cast<float*>(out) + 2 * first);
  }
}

template <ElementFn fn>
void combine_parts(void* out, const void* a, const void* b, const void* c, size_t count, unsigned moving) {
  combine<fn, float>(out, a, b, c, 2 * count, moving);
}

}  // namespace

ElementLoop complex_loop(ElementFn fn) {
  switch (fn) {
    case ElementFn::Add: return combine_parts<ElementFn::Add>;
    case ElementFn::Sub: return combine_parts<ElementFn::Sub>;
    case ElementFn::Mul: return combine_complex<ElementFn::Mul>;
    case ElementFn::Div: return combine_complex<ElementFn::Div>;
    default: return nullptr;
  }
}

ElementLoop typed_loop(ElementFn fn, Storage storage) {
  return visit_row(fn, [=]<class Row>(Row) -> ElementLoop {
    switch (storage) {
      case Storage::Bool: return loop_if_any<Row::value, uint8_t, kBooleans>();
      case Storage::U8:
        if constexpr (has_trait(Row::value, kRefusesSomeIntegers))
          return nullptr;
        else
          return loop_if_any<Row::value, uint8_t, kIntegers>();
      case Storage::I32: return loop_if_any<Row::value, int32_t, kIntegers>();
      case Storage::I64: return loop_if_any<Row::value, int64_t, kIntegers>();
      case Storage::F64: return loop_if_any<Row::value, double, kFloats>();
      default: return nullptr;
    }
  });
}

ElementLoop typed_cast(Storage from, Storage to) {
  if (from == Storage::F32) return to == Storage::F64 ? convert<float, double> : nullptr;
  return by_type(from, [&]<class From>(From) -> ElementLoop {
    if (to == Storage::F32) return convert<From, float>;
    if constexpr (std::is_integral_v<From>)
      return by_type(to, []<class To>(To) -> ElementLoop { return convert<From, To>; });
    return nullptr;
  });
}

ElementLoop typed_select(Storage storage) {
  return by_type(storage,
                 []<class T>(T) -> ElementLoop { return sizeof(T) == 4 ? choose<uint32_t> : choose<uint64_t>; });
}

TypedFold typed_fold(Fold fold, Storage storage) {
  return by_folded_type(storage, [&]<class T>(T) -> TypedFold {
    if (fold == Fold::Sum) return fold_axis<ElementFn::Add, T>;
    if (fold == Fold::Max) return fold_axis<ElementFn::Maximum, T>;
    return fold == Fold::Min ? fold_axis<ElementFn::Minimum, T> : nullptr;
  });
}

TypedPool typed_pool(Fold fold, Storage storage) {
  if (fold == Fold::Mean) return storage == Storage::F64 ? pool<ElementFn::Add, double> : nullptr;
  if (fold != Fold::Max) return nullptr;
  return by_folded_type(storage, []<class T>(T) -> TypedPool { return pool<ElementFn::Maximum, T>; });
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {

ElementLoop typed_loop(ElementFn fn, Storage storage) { return TRACT_DISPATCH(typed_loop)(fn, storage); }
ElementLoop complex_loop(ElementFn fn) { return TRACT_DISPATCH(complex_loop)(fn); }
ElementLoop typed_cast(Storage from, Storage to) { return TRACT_DISPATCH(typed_cast)(from, to); }
ElementLoop typed_select(Storage storage) { return TRACT_DISPATCH(typed_select)(storage); }
TypedFold typed_fold(Fold fold, Storage storage) { return TRACT_DISPATCH(typed_fold)(fold, storage); }
TypedPool typed_pool(Fold fold, Storage storage) { return TRACT_DISPATCH(typed_pool)(fold, storage); }

}  // namespace tract::kernels
#endif
