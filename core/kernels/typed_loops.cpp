#include "core/kernels/typed_loops.h"

#include <algorithm>
#include <type_traits>

namespace tract::kernels {
namespace {

using namespace element_traits;

/// Unlike `std::isnan`, it converts no integer.
template <class T>
bool is_nan(T x) {
  return x != x;  // NOLINT(misc-redundant-expression)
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
void fold_axis(const void* in, void* out, AroundAxis shape) {
  constexpr size_t kAbreast = 64 / sizeof(T);
  const auto* x = static_cast<const T*>(in);
  const auto fold_rows = [&](T* y, size_t rows, size_t width) {
    std::copy_n(x, width, y);
    for (x += width; --rows > 0; x += width) {
#pragma omp simd
      for (size_t i = 0; i < width; ++i) y[i] = apply<fn>(y[i], x[i]);
    }
  };
  for (T *y = static_cast<T*>(out), *end = y + shape.outer * shape.inner; y < end; y += shape.inner) {
    if (shape.inner > 1) {
      fold_rows(y, shape.count, shape.inner);
      continue;
    }
    const T* const row_end = x + shape.count;
    T total;
    if (shape.count >= 2 * kAbreast) {
      T partial[kAbreast];
      fold_rows(partial, shape.count / kAbreast, kAbreast);
      total = partial[0];
      for (size_t i = 1; i < kAbreast; ++i) total = apply<fn>(total, partial[i]);
    } else {
      total = *x++;
    }
    while (x < row_end) total = apply<fn>(total, *x++);
    *y = total;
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

}  // namespace

ElementLoop typed_loop(ElementFn fn, Storage storage) {
  return visit_row(fn, [=]<class Row>(Row) -> ElementLoop {
    switch (storage) {
      case Storage::Bool: return loop_if_any<Row::value, uint8_t, kBooleans>();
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
  return by_type(storage, [&]<class T>(T) -> TypedFold {
    if (fold == Fold::Sum) return fold_axis<ElementFn::Add, T>;
    if (fold == Fold::Max) return fold_axis<ElementFn::Maximum, T>;
    return fold == Fold::Min ? fold_axis<ElementFn::Minimum, T> : nullptr;
  });
}

}  // namespace tract::kernels
