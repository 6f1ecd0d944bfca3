#include "core/kernels/library_loops.h"

#include <algorithm>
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
using enum LibraryFn;

/// The open interval in which the vector form holds. Outside it, and for a NaN, the C library answers.
constexpr std::pair<double, double> domain(LibraryFn fn) {
  switch (fn) {
    case Asin:
    case Acos:
    case Atanh: return {-1, 1};
    case Tan:
    case Sinh:
    case Cosh: return {-80, 80};
    case Acosh: return {1, 1e18};
    case Log: return {1e-300, 1e300};
    case Tanh: return {-18, 18};
    case Exp:
    case Sigmoid: return {-350, 350};
    case Lgamma: return {0, 0};
    default: return {-1e18, 1e18};
  }
}

template <class T>
T of_scalars(LibraryFn fn, T x, T y) {
  int sign = 0;
  switch (fn) {
    case Tan: return std::tan(x);
    case Asin: return std::asin(x);
    case Acos: return std::acos(x);
    case Atan: return std::atan(x);
    case Sinh: return std::sinh(x);
    case Cosh: return std::cosh(x);
    case Asinh: return std::asinh(x);
    case Acosh: return std::acosh(x);
    case Atanh: return std::atanh(x);
    case Lgamma: return lgammaf_r(static_cast<float>(x), &sign);
    case Atan2: return std::atan2(x, y);
    case Exp: return std::exp(x);
    case Log: return std::log(x);
    case Tanh: return std::tanh(x);
    case Sigmoid: return 1 / (1 + std::exp(-x));
    case Sqrt: return std::sqrt(x);
    default: return x < 0 ? 0 : x;
  }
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

/// For Atan2, `x` is the ratio of the operands.
template <LibraryFn fn, class D, class V>
HWY_INLINE V of_vectors(D d, V x, [[maybe_unused]] V dividend, [[maybe_unused]] V divisor) {
  [[maybe_unused]] const V one = hn::Set(d, 1);
  if constexpr (fn == Cosh) {
    const V power = hn::Exp(d, hn::Abs(x));
    return hn::Mul(hn::Set(d, 0.5), hn::Add(power, hn::Div(one, power)));
  } else if constexpr (fn == Atan2) {
    const V half_turn = hn::CopySign(hn::Set(d, std::numbers::pi_v<float>), dividend);
    const V angle = hn::Add(hn::Atan(d, x), hn::IfThenElseZero(hn::Lt(hn::CopySign(one, divisor), one), half_turn));
    return hn::CopySign(angle, dividend);
  }
  // clang-format off
  else if constexpr (fn == Tan) return hn::IfThenElse(hn::Eq(x, hn::Zero(d)), x, hn::Div(hn::Sin(d, x), hn::Cos(d, x)));
  else if constexpr (fn == Asin) return hn::Asin(d, x);
  else if constexpr (fn == Acos) return hn::Acos(d, x);
  else if constexpr (fn == Atan) return hn::Atan(d, x);
  else if constexpr (fn == Sinh) return hn::Sinh(d, x);
  else if constexpr (fn == Asinh) return hn::Asinh(d, x);
  else if constexpr (fn == Acosh) return hn::Acosh(d, x);
  else if constexpr (fn == Atanh) return hn::Atanh(d, x);
  else if constexpr (fn == Exp) return hn::Exp(d, x);
  else if constexpr (fn == Log) return hn::Log(d, x);
  else if constexpr (fn == Tanh) return hn::CopySign(fast_tanh(d, x), x);
  else if constexpr (fn == Sigmoid) return hn::Div(one, hn::Add(one, hn::Exp(d, hn::Neg(x))));
  else if constexpr (fn == Sqrt) return hn::Sqrt(x);
  else return hn::IfThenZeroElse(hn::Lt(x, hn::Zero(d)), x);
  // clang-format on
}

template <class T>
HWY_NOINLINE void one_by_one(LibraryFn fn, T* y, const T* a, const T* b, size_t count) {
  for (size_t i = 0; i < count; ++i) y[i] = of_scalars(fn, a[i], b[i]);
}

template <LibraryFn fn>
void loop(void* out, const void* first, const void* second, const void* /*c*/, size_t count, unsigned /*moving*/) {
  using T = std::conditional_t<(fn < Exp), float, double>;
  const hn::ScalableTag<T> d;
  constexpr size_t kLanes = hn::MaxLanes(hn::ScalableTag<T>());
  auto* y = static_cast<T*>(out);
  const auto* a = static_cast<const T*>(first);
  const auto* b = static_cast<const T*>(fn == Atan2 ? second : first);
  const auto low = hn::Set(d, static_cast<T>(domain(fn).first));
  const auto high = hn::Set(d, static_cast<T>(domain(fn).second));
  for (; count >= kLanes; count -= kLanes, y += kLanes, a += kLanes, b += kLanes) {
    const auto x = fn == Atan2 ? hn::Div(hn::LoadU(d, a), hn::LoadU(d, b)) : hn::LoadU(d, a);
    if (hn::AllTrue(d, hn::And(hn::Gt(x, low), hn::Lt(x, high)))) {
      hn::StoreU(of_vectors<fn>(d, x, hn::LoadU(d, a), hn::LoadU(d, b)), d, y);
    } else {
      one_by_one(fn, y, a, b, kLanes);
    }
  }
  one_by_one(fn, y, a, b, count);
}

template <size_t... kFns>
ElementLoop look_up(LibraryFn fn, std::index_sequence<kFns...> /*all*/) {
  static constexpr ElementLoop kLoops[] = {loop<static_cast<LibraryFn>(kFns)>...};
  return kLoops[static_cast<size_t>(fn)];
}

}  // namespace

ElementLoop find_library_loop(LibraryFn fn) {
  return look_up(fn, std::make_index_sequence<static_cast<size_t>(Relu) + 1>());
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {

ElementLoop library_loop(LibraryFn fn, Storage storage) {
  return storage == (fn < LibraryFn::Exp ? Storage::F32 : Storage::F64) ? TRACT_DISPATCH(find_library_loop)(fn)
                                                                        : nullptr;
}

}  // namespace tract::kernels
#endif
