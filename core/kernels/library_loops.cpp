#include "core/kernels/library_loops.h"

#include <cmath>
#include <numbers>
#include <utility>

#include "core/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/library_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;

/// Whether every lane lies in the open interval. A NaN does not.
template <class V>
HWY_INLINE bool within(V x, double low, double high) {
  const hn::DFromV<V> d;
  using T = hn::TFromV<V>;
  return hn::AllTrue(d,
                     hn::And(hn::Gt(x, hn::Set(d, static_cast<T>(low))), hn::Lt(x, hn::Set(d, static_cast<T>(high)))));
}

float single_log_gamma(float x) {
  int sign = 0;
  return lgammaf_r(x, &sign);
}

/// In f64. With 2x = n ln 2 + r and Padé's exp(r) = (even + odd) / (even - odd), it takes one division.
template <class D, class V>
HWY_INLINE V fast_tanh(D d, V x) {
  const V shift = hn::Set(d, 0x1.8p52 + 1023);
  const V twice = hn::Add(x, x);
  const V shifted = hn::MulAdd(twice, hn::Set(d, std::numbers::log2e), shift);
  const V r = hn::NegMulAdd(hn::Sub(shifted, shift), hn::Set(d, std::numbers::ln2), twice);
  const V z = hn::Mul(r, r);
  const V even = hn::MulAdd(hn::MulAdd(hn::Add(z, hn::Set(d, 840)), z, hn::Set(d, 75600)), z, hn::Set(d, 665280));
  const V odd = hn::Mul(r, hn::MulAdd(hn::MulAdd(z, hn::Set(d, 42), hn::Set(d, 10080)), z, hn::Set(d, 332640)));
  const V power = hn::BitCast(d, hn::ShiftLeft<52>(hn::BitCast(hn::RebindToUnsigned<D>(), shifted)));
  const V less = hn::Sub(power, hn::Set(d, 1));
  const V more = hn::Add(power, hn::Set(d, 1));
  return hn::Div(hn::MulAdd(less, even, hn::Mul(more, odd)), hn::MulAdd(more, even, hn::Mul(less, odd)));
}

template <class D, class V>
HWY_INLINE V tangent(D d, V x) {
  return hn::IfThenElse(hn::Eq(x, hn::Zero(d)), x, hn::Div(hn::Sin(d, x), hn::Cos(d, x)));
}

template <class D, class V>
HWY_INLINE V hyperbolic_cosine(D d, V x) {
  const V power = hn::Exp(d, hn::Abs(x));
  return hn::Mul(hn::Set(d, 0.5), hn::Add(power, hn::Div(hn::Set(d, 1), power)));
}

template <class D, class V>
HWY_INLINE V logistic(D d, V x) {
  const V one = hn::Set(d, 1);
  return hn::Div(one, hn::Add(one, hn::Exp(d, hn::Neg(x))));
}

/// atan2(dividend, divisor), in f32.
template <class D, class V>
HWY_INLINE V angle(D d, V dividend, V divisor) {
  const V one = hn::Set(d, 1);
  const V half_turn = hn::CopySign(hn::Set(d, std::numbers::pi_v<float>), dividend);
  const V turn = hn::IfThenElseZero(hn::Lt(hn::CopySign(one, divisor), one), half_turn);
  return hn::CopySign(hn::Add(hn::Atan(d, hn::Div(dividend, divisor)), turn), dividend);
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define GUARDED(T, guard, of_vectors, of_scalars)                                                       \
  static HWY_INLINE bool holds(hn::Vec<Tag<T>> x, [[maybe_unused]] hn::Vec<Tag<T>> y) { return guard; } \
  static HWY_INLINE hn::Vec<Tag<T>> vector([[maybe_unused]] Tag<T> d, hn::Vec<Tag<T>> x,                \
                                           [[maybe_unused]] hn::Vec<Tag<T>> y) {                        \
    return of_vectors;                                                                                  \
  }                                                                                                     \
  static T scalar(Tag<T> /*d*/, T x, [[maybe_unused]] T y) { return of_scalars; }
// NOLINTEND(bugprone-macro-parentheses)
#include "core/kernels/element_forms-inl.h"

template <ElementFn fn, class T>
HWY_NOINLINE void one_by_one(T* y, const T* a, const T* b, size_t count) {
  for (size_t i = 0; i < count; ++i) y[i] = Forms<fn>::scalar(Tag<T>(), a[i], b[i]);
}

template <ElementFn fn, class T>
void loop(void* out, const void* first, const void* second, const void* /*c*/, size_t count, unsigned /*moving*/) {
  const Tag<T> d;
  constexpr size_t kLanes = hn::MaxLanes(Tag<T>());
  auto* y = static_cast<T*>(out);
  const auto* a = static_cast<const T*>(first);
  const auto* b = static_cast<const T*>(arity(fn) > 1 ? second : first);
  for (; count >= kLanes; count -= kLanes, y += kLanes, a += kLanes, b += kLanes) {
    const auto left = hn::LoadU(d, a);
    const auto right = hn::LoadU(d, b);
    if (Forms<fn>::holds(left, right)) {
      hn::StoreU(Forms<fn>::vector(d, left, right), d, y);
    } else {
      one_by_one<fn>(y, a, b, kLanes);
    }
  }
  one_by_one<fn>(y, a, b, count);
}

template <ElementFn fn, class T>
constexpr ElementLoop loop_if_any() {
  if constexpr (requires(T x) { Forms<fn>::scalar(Tag<T>(), x, x); }) return loop<fn, T>;
  return nullptr;
}

template <class T, size_t... kFns>
ElementLoop look_up(ElementFn fn, std::index_sequence<kFns...> /*all*/) {
  static constexpr ElementLoop kLoops[] = {loop_if_any<static_cast<ElementFn>(kFns), T>()...};
  return kLoops[static_cast<size_t>(fn)];
}

}  // namespace

ElementLoop find_library_loop(ElementFn fn, bool is_f64) {
  constexpr auto kAll = std::make_index_sequence<kElementFnCount>();
  return is_f64 ? look_up<double>(fn, kAll) : look_up<float>(fn, kAll);
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {

ElementLoop library_loop(ElementFn fn, Storage storage) {
  if (storage != Storage::F32 && storage != Storage::F64) return nullptr;
  return TRACT_DISPATCH(find_library_loop)(fn, storage == Storage::F64);
}

}  // namespace tract::kernels
#endif
