// The builders of fixed_point.h for functions of one element, which all become tables.

#include <cmath>
#include <functional>

#include "core/graph/infer.h"
#include "core/ops/quant/fixed_checks.h"
#include "core/ops/quant/fixed_math.h"
#include "core/ops/quant/lookup.h"

namespace tract::ops::fixed_point {
namespace {

// From an element less its zero point to the result less its own.
using Steps = std::function<int64_t(int32_t)>;

int32_t saturated_short(int64_t x) { return int32_t(std::clamp<int64_t>(x, INT16_MIN, INT16_MAX)); }

// In 16-bit arithmetic throughout: x times a gate that rises from 0 at -3 to 1 at 3.
Steps hard_swish(float scale, float result_scale) {
  const float fine_scale = scale / 128;
  const FixedFactor to_result = FixedFactor::of(fine_scale / result_scale);
  const FixedFactor to_gate = FixedFactor::of(fine_scale / (3.F / 32768));
  return [=](int32_t x) {
    const auto times = [](int32_t a, FixedFactor b) { return (a * b.short_mantissa() + (1 << 14)) >> 15; };
    const auto raised = [](int32_t a, int shift) { return saturated_short(shift_saturating(a, std::max(shift, 0))); };
    const int32_t fine = x * 128;
    int32_t gate = times(raised(fine, to_gate.exponent - 1), to_gate);
    gate = to_gate.exponent > 0 ? raised(gate, 1) : kernels::shift_rounding(gate, -to_gate.exponent);
    const int32_t gated = ((gate + (1 << 15)) >> 1) * times(fine, to_result) / (1 << 15);
    return kernels::shift_rounding(raised(gated, to_result.exponent), std::max(-to_result.exponent, 0));
  };
}

Steps byte_inverse_root(float scale, float result_scale) {
  constexpr int kFractionBits = 20;
  FixedFactor factor = FixedFactor::of(1. / (std::sqrt(scale) * result_scale));
  factor.exponent -= kFractionBits;
  return [=](int32_t x) {
    if (x <= 0) return INT32_MAX;
    FixedFactor root = inverse_root(x);
    root.exponent += kFractionBits;
    return factor.times(root.times(1));
  };
}

// In f32, as tables are filled. Outside its domain a function gives the end of the range that it tends to.
float real_value(UnaryFn fn, float alpha, float x, const Quantisation& result) {
  const auto [low, high] = integer_range(result.type);
  switch (fn) {
    case UnaryFn::Sigmoid: return 1 / (1 + std::exp(-x));
    case UnaryFn::Tanh: return std::tanh(x);
    case UnaryFn::Exp: return std::exp(x);
    case UnaryFn::Log: return x > 0 ? std::log(x) : float(low - result.zero_point()) * result.scale();
    case UnaryFn::Rsqrt: return x > 0 ? 1 / std::sqrt(x) : float(high) * result.scale();
    default: return evaluate(Unary(fn, alpha), {Tensor::scalar(x)})[0].values<float>()[0];
  }
}

Steps steps_of(UnaryFn fn, float alpha, const Quantisation& x, const Quantisation& result) {
  const float scale = x.scale(), result_scale = result.scale();
  const FixedFactor same = FixedFactor::of(double(scale) / result_scale);
  if (fn == UnaryFn::Abs) return [=](int32_t value) { return same.times(std::abs(value)); };
  if (fn == UnaryFn::LeakyRelu) {
    const FixedFactor leaking = FixedFactor::of(double(scale) * alpha / result_scale);
    return [=](int32_t value) { return (value >= 0 ? same : leaking).times(value); };
  }
  if (fn == UnaryFn::Sqrt) {
    return [=](int32_t value) { return nearest_integer(std::trunc(std::sqrt(scale * float(value)) / result_scale)); };
  }
  const auto exact = [=](float value) { return real_value(fn, alpha, value, result); };
  if (size_of(x.type) == 1) {
    if (fn == UnaryFn::HardSwish) return hard_swish(scale, result_scale);
    if (fn == UnaryFn::Rsqrt) return byte_inverse_root(scale, result_scale);
    return [=](int32_t value) { return nearest_integer(exact(scale * float(value)) * (1 / result_scale)); };
  }
  if (x.type != Type::I16 || result.type != Type::I16) return nullptr;
  if ((fn == UnaryFn::Sigmoid || fn == UnaryFn::Tanh) && result_scale == 0x1p-15F) {
    return [fn, curve = ShortSigmoid(scale)](int32_t value) {
      return fn == UnaryFn::Tanh ? curve.tanh(value) : curve.sigmoid(value);
    };
  }
  using enum UnaryFn;
  if (fn != Exp && fn != Log && fn != Rsqrt && fn != Gelu && fn != GeluTanh) return nullptr;
  const InterpolatedFunction curve(scale, x.zero_point(), result_scale, FunctionRef<float(float)>(exact));
  return [curve, zero_point = int32_t(x.zero_point())](int32_t value) { return curve(value + zero_point); };
}

Outlet table_of(Builder& b, std::string name, const Operand& x, const Result& result, const Steps& steps) {
  const int64_t from = x.quantisation.zero_point(), to = result.quantisation.zero_point();
  const std::pair<int64_t, int64_t> range = stored_range(result);
  return lookup(b, std::move(name), x.outlet, x.quantisation.type, result.quantisation.type, [&](int32_t value) {
    return std::clamp(steps(int32_t(value - from)) + to, range.first, range.second);
  });
}

}  // namespace

Outlet unary(Builder& b, UnaryFn fn, float alpha, const Operand& x, const Quantisation& result) {
  if (fn == UnaryFn::Relu) return clamp(b, x, {result, 0});
  if (fn == UnaryFn::Relu6) return clamp(b, x, {result, 0, 6});
  check_activations({x.quantisation, result});
  if (const Steps steps = steps_of(fn, alpha, x.quantisation, result))
    return table_of(b, function_name(row_of(fn)), x, {result}, steps);
  const Outlet real = b.add(make_op<Unary>(fn, alpha), {dequantize(b, x.outlet, x.quantisation)});
  return quantize(b, real, result, Ties::AwayFromZero);
}

Outlet clamp(Builder& b, const Operand& x, const Result& result) {
  check_activations({x.quantisation, result.quantisation});
  const FixedFactor factor = FixedFactor::of(double(x.quantisation.scale()) / result.quantisation.scale());
  return table_of(b, "Clamp", x, result, [=](int32_t value) { return factor.times(value); });
}

Outlet requantise(Builder& b, const Operand& x, const Quantisation& result) {
  check_activations({x.quantisation, result});
  if (size_of(x.quantisation.type) > 2)
    return quantize(b, dequantize(b, x.outlet, x.quantisation), result, Ties::AwayFromZero);
  const FixedFactor factor = FixedFactor::of(double(x.quantisation.scale()) / result.scale());
  return table_of(b, "Requantise", x, {result}, [=](int32_t value) { return factor.times(value); });
}

}  // namespace tract::ops::fixed_point
