// Vector f32 functions, within a few units in the last place, with TensorFlow's NaNs and infinities.
// Coefficients are minimax fits of the relative error. Include after <hwy/highway.h>.

#if defined(TRACT_KERNELS_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRACT_KERNELS_MATH_INL_H
#undef TRACT_KERNELS_MATH_INL_H
#else
#define TRACT_KERNELS_MATH_INL_H
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <limits>

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE::math {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
inline constexpr bool kMinMaxReturnSecondOnNan = HWY_ARCH_X86 && HWY_TARGET < HWY_EMU128;

/// `value` in every lane of a vector like `x`.
template <class V>
HWY_INLINE V like(V /*x*/, float value) {
  return hn::Set(hn::DFromV<V>(), value);
}

/// max(x, bound) for a bound that is not NaN. A NaN in `x` stays.
template <class V>
HWY_INLINE V at_least(V x, V bound) {
  if constexpr (kMinMaxReturnSecondOnNan) return hn::Max(bound, x);
  return hn::IfThenElse(hn::Lt(x, bound), bound, x);
}

/// min(x, bound) for a bound that is not NaN. A NaN in `x` stays.
template <class V>
HWY_INLINE V at_most(V x, V bound) {
  if constexpr (kMinMaxReturnSecondOnNan) return hn::Min(bound, x);
  return hn::IfThenElse(hn::Gt(x, bound), bound, x);
}

template <class V>
HWY_INLINE V clamp(V x, V low, V high) {
  return at_most(at_least(x, low), high);
}

/// A clamp after which a NaN may be a number. It is cheaper on Arm.
template <class V>
HWY_INLINE V confine(V x, float low, float high) {
  return hn::Min(hn::Max(x, like(x, low)), like(x, high));
}

/// NaN if either is.
template <class V>
HWY_INLINE V max(V a, V b) {
  return hn::Or(at_least(a, b), hn::VecFromMask(hn::DFromV<V>(), hn::IsNaN(b)));
}

/// NaN if either is.
template <class V>
HWY_INLINE V min(V a, V b) {
  return hn::Or(at_most(a, b), hn::VecFromMask(hn::DFromV<V>(), hn::IsNaN(b)));
}

/// c0 + c1 x + c2 x² + ...
template <class V, class... Rest>
HWY_INLINE V polynomial(V x, float c0, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return like(x, c0);
  } else {
    return hn::MulAdd(polynomial(x, rest...), x, like(x, c0));
  }
}

/// The same with one more term, whose coefficient is 1.
template <class V, class... Rest>
HWY_INLINE V monic(V x, float c0, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return hn::Add(x, like(x, c0));
  } else {
    return hn::MulAdd(monic(x, rest...), x, like(x, c0));
  }
}

/// Splits exp(x) into 2 * half_scale * exp(rest), with |rest| <= ln(2) / 2, for x in [-87.4, 89].
/// Half of the scale is representable where the scale is not, and is zero at the low end.
/// With a `kSign` of -1 it splits exp(-x) into 2 * half_scale * exp(-rest).
template <int kSign = 1, class V>
HWY_INLINE V split_exponent(V x, V& half_scale) {
  const hn::DFromV<V> d;
  const hn::RebindToSigned<decltype(d)> bits;
  // Adding 1.5 * 2^23 rounds to an integer, and leaves the biased exponent in the lowest bits.
  const V shift = like(x, 12582912.0F + 126.0F);
  const V shifted = hn::MulAdd(x, like(x, kSign * 1.44269504F), shift);
  const V n = hn::Sub(shifted, shift);
  half_scale = hn::BitCast(d, hn::ShiftLeft<23>(hn::BitCast(bits, shifted)));
#if HWY_NATIVE_FMA
  return hn::NegMulAdd(n, like(x, kSign * 0.693147182F), x);
#else
  return hn::NegMulAdd(n, like(x, kSign * -2.12194440e-4F), hn::NegMulAdd(n, like(x, kSign * 0.693359375F), x));
#endif
}

/// exp(x) for x <= 89 or NaN, as in a softmax. Results below 2e-38 are zero.
template <class V>
HWY_INLINE V exp_of_bounded(V x) {
  V half_scale;
  const V r = split_exponent(at_least(x, like(x, -87.4F)), half_scale);
  return hn::Mul(half_scale,
                 polynomial(r, 2.0F, 1.99999941F, 0.999982966F, 0.333352752F, 0.0837962074F, 0.0165805685F));
}

template <class V>
HWY_INLINE V exp(V x) {
  return exp_of_bounded(at_most(x, like(x, 89.0F)));
}

template <class V>
HWY_INLINE V expm1(V x) {
  V half_scale;
  const V r = split_exponent(clamp(x, like(x, -30.0F), like(x, 89.0F)), half_scale);
  const V tail = polynomial(r, 0.5F, 0.166665772F, 0.0416668536F, 0.00836316307F, 0.00139012946F);
  const V half = hn::MulAdd(half_scale, hn::MulAdd(hn::Mul(r, r), tail, r), hn::Sub(half_scale, like(x, 0.5F)));
  return hn::Add(half, half);
}

template <class V>
HWY_INLINE V log(V x) {
  const hn::DFromV<V> d;
  const hn::RebindToSigned<decltype(d)> bits;
  const auto tiny = hn::Lt(x, like(x, std::numeric_limits<float>::min()));
  const auto normal = hn::BitCast(bits, hn::IfThenElse(tiny, hn::Mul(x, like(x, 8388608.0F)), x));
  // x = 2^n * (1 + r), with 1 + r in [sqrt(1/2), sqrt(2)).
  const auto exponent = hn::ShiftRight<23>(hn::Sub(normal, hn::Set(bits, 0x3F3504F3)));
  const V r = hn::Sub(hn::BitCast(d, hn::Sub(normal, hn::ShiftLeft<23>(exponent))), like(x, 1.0F));
  const V n = hn::Sub(hn::ConvertTo(d, exponent), hn::IfThenElseZero(tiny, like(x, 23.0F)));
  const V tail = polynomial(r, -0.49999983F, 0.333339344F, -0.250025934F, 0.199634327F, -0.165515116F, 0.148839187F,
                            -0.144291092F, 0.0898162644F);
  V y = hn::MulAdd(n, like(x, 0.693147182F), hn::MulAdd(hn::Mul(r, r), tail, r));
  y = hn::IfThenElse(hn::Lt(x, like(x, kInfinity)), y, x);
  y = hn::IfThenElse(hn::Eq(x, hn::Zero(d)), like(x, -kInfinity), y);
  return hn::Or(y, hn::VecFromMask(d, hn::Lt(x, hn::Zero(d))));
}

template <class V>
HWY_INLINE V log1p(V x) {
  const V one = like(x, 1.0F);
  const V sum = hn::Add(x, one);
  // Puts back, to first order, what rounding the sum lost.
  const V lost = hn::Div(hn::Sub(x, hn::Sub(sum, one)), sum);
  return hn::Add(log(sum), hn::IfThenZeroElse(hn::IsNaN(lost), lost));
}

/// tanh(x) = x * tanh_dividend(x²) / tanh_divisor(x²), for |x| <= kTanhLimit, past which it rounds to 1.
inline constexpr float kTanhLimit = 8.3F;

template <class V>
HWY_INLINE V tanh_dividend(V z) {
  return polynomial(z, 0.999999802F, 0.128990774F, 0.00292249316F, 1.11211699e-05F);
}

template <class V>
HWY_INLINE V tanh_divisor(V z) {
  return polynomial(z, 1.0F, 0.462322541F, 0.0236987565F, 0.000234641692F, 2.36133421e-07F);
}

template <class V>
HWY_INLINE V tanh(V x) {
  const V z = hn::Min(hn::Mul(x, x), like(x, kTanhLimit * kTanhLimit));
  return clamp(hn::Div(hn::Mul(x, tanh_dividend(z)), tanh_divisor(z)), like(x, -1.0F), like(x, 1.0F));
}

inline constexpr float kSigmoidLow = -89;
inline constexpr float kSigmoidHigh = 30;

/// 1 + exp(-x), by which sigmoid and swish divide, for x between those bounds.
template <class V>
HWY_INLINE V sigmoid_divisor(V x) {
  V half_scale;
  const V r = split_exponent<-1>(x, half_scale);
  const V twice = polynomial(r, 2.0F, -1.99999941F, 0.999982966F, -0.333352752F, 0.0837962074F, -0.0165805685F);
  return hn::MulAdd(half_scale, twice, like(x, 1.0F));
}

template <class V>
HWY_INLINE V sigmoid(V x) {
  return hn::Div(like(x, 1.0F), sigmoid_divisor(clamp(x, like(x, kSigmoidLow), like(x, kSigmoidHigh))));
}

/// tanh(signal) * sigmoid(opening), with one division.
template <class V>
HWY_INLINE V gate(V signal, V opening) {
  const V x = clamp(signal, like(signal, -kTanhLimit), like(signal, kTanhLimit));
  const V z = hn::Mul(x, x);
  const V divisor = sigmoid_divisor(clamp(opening, like(x, kSigmoidLow), like(x, kSigmoidHigh)));
  return hn::Div(hn::Mul(x, tanh_dividend(z)), hn::Mul(tanh_divisor(z), divisor));
}

template <class V>
HWY_INLINE V erf(V x) {
  const V z = hn::Min(hn::Mul(x, x), like(x, 14.8225F));
  const V p = polynomial(z, 1.12837891F, 0.29943F, 0.0652920071F, 0.00790834098F, 0.000285075022F);
  const V q = polynomial(z, 1.0F, 0.598689146F, 0.157462473F, 0.0233663275F, 0.00199232439F, 1.68524615e-05F);
  return clamp(hn::Div(hn::Mul(x, p), q), like(x, -1.0F), like(x, 1.0F));
}

template <class V>
HWY_INLINE V erfc(V x) {
  const V size = at_most(hn::Abs(x), like(x, 10.0F));
  const V t = hn::Div(like(x, 1.0F), hn::MulAdd(size, like(x, 0.5F), like(x, 1.0F)));
  const V p = polynomial(t, 0.282088335F, 0.28234214F, 0.243342272F, 0.201752438F, -0.024435679F, 0.274910962F,
                         -0.484458213F, 0.283258018F, -0.058800315F);
  const V tail = hn::Mul(hn::Mul(t, p), exp_of_bounded(hn::Neg(hn::Mul(size, size))));
  return hn::IfThenElse(hn::Lt(x, like(x, 0.0F)), hn::Sub(like(x, 2.0F), tail), tail);
}

template <class V>
HWY_INLINE V relu(V x) {
  return at_least(x, like(x, 0.0F));
}

/// x where it is positive, else slope * x.
template <class V>
HWY_INLINE V leaky_relu(V x, V slope) {
  return hn::IfThenElse(hn::Gt(x, like(x, 0.0F)), x, hn::Mul(x, slope));
}

/// x * sigmoid(x)
template <class V>
HWY_INLINE V swish(V x) {
  return hn::Div(x, sigmoid_divisor(confine(x, kSigmoidLow, kSigmoidHigh)));
}

/// relu6(x + 3) / 6
template <class V>
HWY_INLINE V hard_sigmoid(V x) {
  return hn::Mul(clamp(hn::Add(x, like(x, 3.0F)), like(x, 0.0F), like(x, 6.0F)), like(x, 1.0F / 6));
}

template <class V>
HWY_INLINE V hard_swish(V x) {
  return hn::Mul(x, hard_sigmoid(x));
}

/// x / 2 * (1 + erf(x / sqrt(2))). As in that formula, the error for negative x is relative to x.
template <class V>
HWY_INLINE V gelu(V x) {
  // erf's fit, with the scaling of its argument and of its result folded into the coefficients.
  constexpr float k = 0.353553391F;
  const V z = hn::Min(hn::Mul(x, x), like(x, 29.645F));
  const V p = polynomial(z, k * 1.12837891F, k * 0.29943F / 2, k * 0.0652920071F / 4, k * 0.00790834098F / 8,
                         k * 0.000285075022F / 16);
  const V q = polynomial(z, 1.0F, 0.598689146F / 2, 0.157462473F / 4, 0.0233663275F / 8, 0.00199232439F / 16,
                         1.68524615e-05F / 32);
  return hn::Mul(x, confine(hn::MulAdd(x, hn::Div(p, q), like(x, 0.5F)), 0.0F, 1.0F));
}

/// x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 x³)))
template <class V>
HWY_INLINE V gelu_tanh(V x) {
  const V inner = hn::Mul(x, polynomial(hn::Mul(x, x), 1.59576912F, 0.0713548163F));
  return hn::Div(x, sigmoid_divisor(confine(inner, kSigmoidLow, kSigmoidHigh)));
}

template <class V>
HWY_INLINE V elu(V x) {
  return hn::IfThenElse(hn::Lt(x, like(x, 0.0F)), expm1(x), x);
}

template <class V>
HWY_INLINE V selu(V x) {
  return hn::Mul(elu(x), hn::IfThenElse(hn::Lt(x, like(x, 0.0F)), like(x, 1.75809934F), like(x, 1.05070099F)));
}

template <class V>
HWY_INLINE V softplus(V x) {
  return hn::Add(relu(x), log1p(exp_of_bounded(hn::Neg(hn::Abs(x)))));
}

}  // namespace tract::kernels::HWY_NAMESPACE::math
HWY_AFTER_NAMESPACE();

#endif
