#include "core/kernels/typed_loops.h"

#include <algorithm>
#include <type_traits>

namespace tract::kernels {
namespace {

/// The type in which sums and products wrap instead of overflowing.
template <class T>
using Wrapping = typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>, std::type_identity<T>>::type;

template <TypedFn fn, class T>
auto apply(T a, T b) {
  using enum TypedFn;
  // clang-format off
  if constexpr (fn == Add) return a + b;
  else if constexpr (fn == Sub) return a - b;
  else if constexpr (fn == Mul) return a * b;
  else if constexpr (fn == Max) return b > a || b != b ? b : a;  // NOLINT(misc-redundant-expression): finds NaN
  else if constexpr (fn == Min) return b < a || b != b ? b : a;  // NOLINT(misc-redundant-expression)
  else if constexpr (fn == Div) return a / b;
  else if constexpr (fn == FloorDiv) return a / b - T{a % b != 0} * T{(a ^ b) < 0};
  else if constexpr (fn == FloorMod) return a % b + T{a % b != 0} * T{(a ^ b) < 0} * b;
  else if constexpr (fn == And) return static_cast<T>(a & b);
  else if constexpr (fn == Or) return static_cast<T>(a | b);
  else if constexpr (fn == Xor) return a ^ b;
  else if constexpr (fn == Equal) return uint8_t{a == b};
  else if constexpr (fn == NotEqual) return uint8_t{a != b};
  else if constexpr (fn == Less) return uint8_t{a < b};
  else return uint8_t{a <= b};
  // clang-format on
}

template <TypedFn fn, class T>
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

template <TypedFn fn, class T>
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

template <class T>
ElementLoop loop_for(TypedFn fn) {
  using enum TypedFn;
  using Bits = Wrapping<T>;
  if constexpr (std::is_integral_v<T>) {
    if (fn == FloorDiv) return combine<FloorDiv, T>;
    if (fn == FloorMod) return combine<FloorMod, T>;
    if (fn == And) return combine<And, Bits>;
    if (fn == Or) return combine<Or, Bits>;
    if (fn == Xor) return combine<Xor, Bits>;
  } else if (fn == Div) {
    return combine<Div, T>;
  }
  switch (fn) {
    case Add: return combine<Add, Bits>;
    case Sub: return combine<Sub, Bits>;
    case Mul: return combine<Mul, Bits>;
    case Max: return combine<Max, T>;
    case Min: return combine<Min, T>;
    case Equal: return combine<Equal, T>;
    case NotEqual: return combine<NotEqual, T>;
    case Less: return combine<Less, T>;
    case LessEqual: return combine<LessEqual, T>;
    default: return nullptr;
  }
}

/// `find(T())` for the type so stored; null for a type that has no loops here.
template <class Find>
auto by_type(Storage storage, Find find) -> decltype(find(double())) {
  if (storage == Storage::I32) return find(int32_t());
  if (storage == Storage::I64) return find(int64_t());
  return storage == Storage::F64 ? find(double()) : nullptr;
}

}  // namespace

ElementLoop typed_loop(TypedFn fn, Storage storage) {
  if (storage == Storage::Bool && fn == TypedFn::And) return combine<TypedFn::And, uint8_t>;
  if (storage == Storage::Bool && fn == TypedFn::Or) return combine<TypedFn::Or, uint8_t>;
  return by_type(storage, [&]<class T>(T) { return loop_for<T>(fn); });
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
    if (fold == Fold::Sum) return fold_axis<TypedFn::Add, Wrapping<T>>;
    if (fold == Fold::Max) return fold_axis<TypedFn::Max, T>;
    return fold == Fold::Min ? fold_axis<TypedFn::Min, T> : nullptr;
  });
}

}  // namespace tract::kernels
