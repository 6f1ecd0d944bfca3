#include "core/kernels/element_loops.h"

#include <array>
#include <cmath>
#include <utility>

#include "core/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/element_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/lanes-inl.h"
#include "core/kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using lanes::Floats;
using lanes::kCount;
using lanes::splat;
using lanes::Vector;

/// For the rare arguments that a vector formula does not cover.
HWY_NOINLINE Vector lane_by_lane(Vector a, Vector b, float (*function)(float, float)) {
  float left[kCount];
  float right[kCount];
  lanes::store(a, left);
  lanes::store(b, right);
  for (size_t i = 0; i < kCount; ++i) left[i] = function(left[i], right[i]);
  return lanes::load(left);
}

/// For a function that maps a zero to itself, by a formula that may lose its sign.
HWY_INLINE Vector keeping_zeros(Vector x, Vector y) { return hn::IfThenElse(hn::Eq(x, splat(0)), x, y); }

/// Without an instruction for rounding, Highway goes through integers, which have no -0.
HWY_INLINE Vector with_rounded_sign(Vector x, Vector rounded) {
  return HWY_TARGET == HWY_SSSE3 ? hn::CopySign(rounded, x) : rounded;
}

float scalar_sine(float x, float cosine) { return cosine != 0 ? std::cos(x) : std::sin(x); }
float scalar_pow(float x, float y) { return std::pow(x, y); }
float scalar_floor_mod(float x, float y) {
  const float rest = std::fmod(x, y);
  return rest != 0 && (y < 0) != (rest < 0) ? rest + y : rest;
}

HWY_INLINE Vector sine(Vector x, bool cosine) {
  const Floats d;
  if (!hn::AllTrue(d, hn::Lt(hn::Abs(x), splat(4000)))) return lane_by_lane(x, splat(cosine ? 1 : 0), scalar_sine);
  // sin(x) = ±sin(x - n pi) and cos(x) = ±sin(x - (n - 1/2) pi). Each part of pi multiplies exactly.
  const Vector half = splat(cosine ? 0.5F : 0.0F);
  const auto n = hn::NearestInt(hn::MulAdd(x, splat(0.318309886F), half));
  const Vector turns = hn::Sub(hn::ConvertTo(d, n), half);
  Vector r = hn::NegMulAdd(turns, splat(3.140625F), x);
  r = hn::NegMulAdd(turns, splat(9.670257568359375e-4F), r);
  r = hn::NegMulAdd(turns, splat(6.277114152908325e-7F), r);
  r = hn::NegMulAdd(turns, splat(1.215420125655342e-10F), r);
  const Vector z = hn::Mul(r, r);
  const Vector tail = math::polynomial(z, -0.166666592F, 0.00833305654F, -0.000198088468F, 2.60402229e-06F);
  const Vector y = math::clamp(hn::MulAdd(hn::Mul(r, z), tail, r), splat(-1), splat(1));
  return hn::Xor(y, hn::BitCast(d, hn::ShiftLeft<31>(n)));
}

/// (2^exponent * mantissa)^y, through f64 so that exact powers come out exact.
template <class Half>
HWY_INLINE Half positive_power(Half exponent, Half mantissa, Half y) {
  const hn::DFromV<Half> half;
  const hn::Rebind<double, decltype(half)> d;
  const auto one = hn::Set(d, 1.0);
  const auto m = hn::PromoteTo(d, mantissa);
  const auto s = hn::Div(hn::Sub(m, one), hn::Add(m, one));
  auto series = hn::Set(d, 1.0 / 13);  // of atanh(s) / s
  for (double term : {1.0 / 11, 1.0 / 9, 1.0 / 7, 1.0 / 5, 1.0 / 3, 1.0}) {
    series = hn::MulAdd(series, hn::Mul(s, s), hn::Set(d, term));
  }
  const auto log2 = hn::MulAdd(hn::Mul(s, series), hn::Set(d, 2.8853900817779268), hn::PromoteTo(d, exponent));
  const auto t = hn::Min(hn::Max(hn::Mul(log2, hn::PromoteTo(d, y)), hn::Set(d, -200.0)), hn::Set(d, 200.0));
  const auto shift = hn::Set(d, 0x1.8p52 + 1023);
  const auto shifted = hn::Add(t, shift);
  const auto r = hn::Mul(hn::Sub(t, hn::Sub(shifted, shift)), hn::Set(d, 0.6931471805599453));
  auto exp = hn::Set(d, 1.0 / 40320);
  for (double term : {1.0 / 5040, 1.0 / 720, 1.0 / 120, 1.0 / 24, 1.0 / 6, 0.5, 1.0, 1.0}) {
    exp = hn::MulAdd(exp, r, hn::Set(d, term));
  }
  const auto scale = hn::BitCast(d, hn::ShiftLeft<52>(hn::BitCast(hn::RebindToUnsigned<decltype(d)>(), shifted)));
  return hn::DemoteTo(half, hn::Mul(exp, scale));
}

HWY_INLINE Vector power(Vector x, Vector y) {
  const Floats d;
  const hn::Half<Floats> half;
  const hn::RebindToSigned<Floats> bits;
  const Vector size = hn::Abs(x);
  const auto vanishes = hn::And(hn::Eq(x, splat(0)), hn::Gt(y, splat(0)));
  const auto normal = hn::And(hn::Ge(size, splat(0x1p-126F)), hn::Lt(size, splat(math::kInfinity)));
  if (!hn::AllTrue(d, hn::And(hn::Or(normal, vanishes), hn::Lt(hn::Abs(y), splat(0x1p24F))))) {
    return lane_by_lane(x, y, scalar_pow);
  }
  const auto whole = hn::ShiftRight<23>(hn::Sub(hn::BitCast(bits, size), hn::Set(bits, 0x3F3504F3)));
  const Vector mantissa = hn::BitCast(d, hn::Sub(hn::BitCast(bits, size), hn::ShiftLeft<23>(whole)));
  const Vector exponent = hn::ConvertTo(d, whole);
  const Vector magnitude = hn::Combine(
      d, positive_power(hn::UpperHalf(half, exponent), hn::UpperHalf(half, mantissa), hn::UpperHalf(half, y)),
      positive_power(hn::LowerHalf(half, exponent), hn::LowerHalf(half, mantissa), hn::LowerHalf(half, y)));
  const auto n = hn::ConvertTo(bits, y);
  const auto fractional = hn::Ne(hn::ConvertTo(d, n), y);
  const Vector sign = hn::IfThenZeroElse(fractional, hn::And(x, hn::BitCast(d, hn::ShiftLeft<31>(n))));
  const Vector undefined = hn::VecFromMask(d, hn::And(fractional, hn::Lt(x, splat(0))));
  return hn::Or(hn::Or(hn::IfThenZeroElse(vanishes, magnitude), sign), undefined);
}

HWY_INLINE Vector floor_mod(Vector x, Vector y) {
  const Floats d;
  const Vector quotient = hn::Div(x, y);
  const auto ordinary = hn::And(hn::Lt(hn::Abs(quotient), splat(0x1p22F)), hn::Lt(hn::Abs(y), splat(0x1p100F)));
  if (!HWY_NATIVE_FMA || !hn::AllTrue(d, ordinary)) return lane_by_lane(x, y, scalar_floor_mod);
  // The fused product leaves the exact remainder, on the wrong side of zero if the quotient was rounded up.
  const Vector rest = hn::NegMulAdd(hn::Trunc(quotient), y, x);
  const Vector shift = hn::IfThenElseZero(hn::Lt(hn::Xor(rest, hn::And(y, splat(-0.0F))), splat(0)), y);
  return hn::IfThenElse(hn::Eq(rest, splat(0)), hn::And(x, splat(-0.0F)), hn::Add(rest, shift));
}

#define VECTOR(expression) \
  static HWY_INLINE Vector vector(Vector x, [[maybe_unused]] Vector y, [[maybe_unused]] Vector z) { return expression; }
#include "core/kernels/element_forms-inl.h"

/// Pads the last elements to one vector, so that no loop needs a second copy of its arithmetic.
HWY_NOINLINE void run_partial_vector(ElementLoop loop, float* to, const float* a, const float* b, const float* c,
                                     size_t count) {
  HWY_ALIGN float padded[3][kCount];
  lanes::store(lanes::load_first(a, count, splat(1)), padded[0]);
  lanes::store(lanes::load_first(b, count, splat(1)), padded[1]);
  lanes::store(lanes::load_first(c, count), padded[2]);
  loop(padded[0], padded[0], padded[1], padded[2], kCount, 0);
  lanes::store_first(lanes::load(padded[0]), to, count);
}

template <ElementFn fn>
void loop(void* out, const void* first, const void* second, const void* third, size_t count, unsigned moving) {
  auto* to = static_cast<float*>(out);
  const auto* a = static_cast<const float*>(first);
  const auto* b = static_cast<const float*>(arity(fn) > 1 ? second : first);
  const auto* c = static_cast<const float*>(arity(fn) > 2 ? third : first);
  const size_t a_step = (moving & 1) * kCount;
  const size_t b_step = arity(fn) > 1 ? (moving >> 1 & 1) * kCount : a_step;
  const size_t c_step = arity(fn) > 2 ? (moving >> 2 & 1) * kCount : a_step;
  if constexpr (is_light(fn)) {
    for (; count >= 2 * kCount; count -= 2 * kCount) {
      const Vector low = Forms<fn>::vector(lanes::load(a), lanes::load(b), lanes::load(c));
      const Vector high = Forms<fn>::vector(lanes::load(a + a_step), lanes::load(b + b_step), lanes::load(c + c_step));
      lanes::store(low, to);
      lanes::store(high, to + kCount);
      to += 2 * kCount, a += 2 * a_step, b += 2 * b_step, c += 2 * c_step;
    }
  }
  for (; count >= kCount; count -= kCount, to += kCount, a += a_step, b += b_step, c += c_step) {
    lanes::store(Forms<fn>::vector(lanes::load(a), lanes::load(b), lanes::load(c)), to);
  }
  if (count > 0) run_partial_vector(loop<fn>, to, a, b, c, count);
}

template <ElementFn fn>
constexpr ElementLoop loop_if_any() {
  if constexpr (requires { &Forms<fn>::vector; }) return loop<fn>;
  return nullptr;
}

/// A table, since an epilogue looks its loops up for every block.
template <size_t... kFns>
ElementLoop look_up(ElementFn fn, std::index_sequence<kFns...> /*all*/) {
  static constexpr ElementLoop kLoops[] = {loop_if_any<static_cast<ElementFn>(kFns)>()...};
  return kLoops[static_cast<size_t>(fn)];
}

}  // namespace

ElementLoop find_element_loop(ElementFn fn) { return look_up(fn, std::make_index_sequence<kElementFnCount>()); }

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {

ElementLoop element_loop(ElementFn fn) { return TRACT_DISPATCH(find_element_loop)(fn); }

}  // namespace tract::kernels
#endif
