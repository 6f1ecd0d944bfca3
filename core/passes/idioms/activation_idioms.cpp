// Activations and dropout, which are spelt out in several ops.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/graph/leaves.h"
#include "core/ops/array/repeat.h"
#include "core/ops/array/select.h"
#include "core/passes/idioms/idioms.h"
#include "core/passes/idioms/terms.h"
#include "core/passes/readers.h"

namespace tract::idioms {
namespace {

using declutter::operand_beside;
using enum ops::BinaryFn;
using enum ops::UnaryFn;

Result replace_by(Match& match, ops::UnaryFn fn, Value x, double coefficient = 1) {
  Patch patch(match.graph);
  return match.replace(patch, scaled(patch, ops::unary(patch, fn, x), coefficient));
}

// Whether a reader could tell the node from one that rounds otherwise.
bool is_read_exactly(const Match& match) {
  return is_last_bit_read(match.graph, match.output()) || is_zero_sign_read(match.graph, match.output());
}

// max(x, 0) = relu(x)
Result recognise_relu(Match& match) {
  const Value y(match);
  const std::optional<Value> x = operand_beside(y, Maximum, 0);
  if (!x || !x->is_precise()) return std::nullopt;
  if (std::signbit(*declutter::with_constant(y)->constant.uniform()) && is_zero_sign_read(match.graph, y)) {
    return match.decline("its floor is -0, which a reader can tell from 0");
  }
  return replace_by(match, Relu, *x);
}

// The x of min(relu(x), ceiling) or relu(min(x, ceiling)).
std::optional<Value> clamped_operand(Value y, double ceiling) {
  if (y.is(Relu)) return operand_beside(y[0], Minimum, ceiling);
  const std::optional<Value> floored = operand_beside(y, Minimum, ceiling);
  return floored && floored->is(Relu) ? std::optional((*floored)[0]) : std::nullopt;
}

// min(relu(x), 6) = relu(min(x, 6)) = relu6(x)
Result recognise_relu6(Match& match) {
  const std::optional<Value> x = clamped_operand(Value(match), 6);
  return x && x->is_precise() ? replace_by(match, Relu6, *x) : std::nullopt;
}

// 1 / (1 + exp(-x)) = sigmoid(x)
Result recognise_sigmoid(Match& match) {
  const Value y(match);
  const bool is_inverse = y.is(Div) && y[0].uniform() == 1 && declutter::fits_in(y[0].fact(), y[1].fact());
  if ((!is_inverse && !y.is(Reciprocal)) || !y.is_precise()) return std::nullopt;
  const Line sum = line_of(y[is_inverse ? 1 : 0]);
  if (!sum.x.is(Exp) || !sum.x[0].is(Neg)) return std::nullopt;
  if (sum.slope != 1 || sum.intercept != 1) return match.decline("its constants are not the sigmoid's");
  return replace_by(match, Sigmoid, sum.x[0][0]);
}

/// x * gate = coefficient * fn(x).
struct Gating {
  ops::UnaryFn fn;
  double coefficient;
};

std::optional<Gating> gating_of(Value x, const Line& gate) {
  constexpr double kRootHalf = std::numbers::sqrt2 / 2, kTanhSlope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  const Value f = gate.x;
  const auto applies = [&](ops::UnaryFn fn, const Cubic& argument) {
    return f.is(fn) && is_polynomial(f[0], x, argument);
  };
  if (is_close(gate.intercept, gate.slope, x)) {
    if (applies(Erf, {0, kRootHalf})) return Gating{Gelu, 2 * gate.slope};
    if (applies(Tanh, {0, kTanhSlope, 0, kTanhSlope * 0.044715})) return Gating{GeluTanh, 2 * gate.slope};
  }
  if (gate.intercept != 0) return std::nullopt;
  if (applies(Sigmoid, {0, 1})) return Gating{Swish, gate.slope};
  if (applies(Erfc, {0, -kRootHalf})) return Gating{Gelu, 2 * gate.slope};
  if (applies(Relu6, {3, 1})) return Gating{HardSwish, 6 * gate.slope};
  const std::optional<Value> ramp = clamped_operand(f, 1);
  if (ramp && is_polynomial(*ramp, x, {0.5, 1. / 6})) return Gating{HardSwish, gate.slope};
  return std::nullopt;
}

// x * sigmoid(x), x * relu6(x + 3) / 6 and x * (1 + erf(x / sqrt 2)) / 2, with their variants
Result recognise_gated_activation(Match& match) {
  const Value y(match);
  if (!y.is(Mul) || !y.is_precise()) return std::nullopt;
  const Term term = term_of(y);
  for (size_t slot = 0; term.factors.size() == 2 && slot < 2; ++slot) {
    const Value x = term.factors[slot];
    const Line gate = line_of(term.factors[1 - slot]);
    const std::optional<Gating> gating = gating_of(x, gate);
    if (gating && !gate.x.has_one_use()) return match.decline("its gate is used elsewhere too");
    if (gating && gating->fn == HardSwish && is_read_exactly(match))
      return match.decline("what reads it is sensitive to rounding");
    if (gating) return replace_by(match, gating->fn, x, term.coefficient * gating->coefficient);
    if (gate.x.is(Erf) || gate.x.is(Erfc) || gate.x.is(Relu6))
      match.decline("its gate has other constants or operands");
  }
  return std::nullopt;
}

/// A term that is `base` times a constant.
struct Sloped {
  Value base;
  double coefficient;
  std::optional<Value> slopes;
};

std::optional<Sloped> sloped(const Term& term) {
  if (term.factors.size() == 1) return Sloped{term.factors[0], term.coefficient};
  for (size_t slot = 0; term.factors.size() == 2 && slot < 2; ++slot) {
    if (term.factors[slot].fact().value) return Sloped{term.factors[1 - slot], term.coefficient, term.factors[slot]};
  }
  return std::nullopt;
}

// x > 0 ? x : x * slope
Result replace_by_prelu(Match& match, Value x, const Sloped& slope) {
  if (slope.slopes && !declutter::fits_in(slope.slopes->fact(), x.fact()))
    return match.decline("its slopes broadcast x");
  if (is_read_exactly(match)) return match.decline("what reads it is sensitive to rounding, or to the sign of a zero");
  const Tensor given = slope.slopes ? slope.slopes->fact().value : Tensor::scalar(1.);
  std::vector<double> values = given.doubles();
  for (double& value : values) value *= slope.coefficient;
  if (!std::ranges::all_of(values, [](double value) { return std::isfinite(float(value)); })) {
    return match.decline("a slope is not finite");
  }
  Patch patch(match.graph);
  const Type type = *x.fact().type;
  if (values.size() == 1 && (type == Type::F32 || float(values[0]) == values[0])) {
    return match.replace(patch, patch.add(make_op<ops::Unary>(LeakyRelu, float(values[0])), {x}));
  }
  return match.replace(patch,
                       ops::binary(patch, Prelu, x, patch.constant(Tensor::of(given.shape(), values).cast(type))));
}

// max(x, a * x) = leaky_relu(x, a), for 0 < a < 1
Result recognise_leaky_relu(Match& match) {
  const Value y(match);
  for (size_t slot = 0; y.is(Maximum) && y.is_precise() && slot < 2; ++slot) {
    const Value x = y[slot];
    const std::optional<Sloped> slope = sloped(term_of(y[1 - slot]));
    if (!slope || slope->base != x) continue;
    const std::vector<double> values = slope->slopes ? slope->slopes->fact().value.doubles() : std::vector{1.};
    const auto leaks = [&](double value) { return value * slope->coefficient > 0 && value * slope->coefficient < 1; };
    if (!std::ranges::all_of(values, leaks)) return match.decline("a slope is not between 0 and 1");
    return replace_by_prelu(match, x, *slope);
  }
  return std::nullopt;
}

// The k for which y = k * min(x, 0). There is none for x - |x|, which is NaN for an infinite x.
std::optional<double> multiple_of_negative_part(Value y, Value x) {
  if (operand_beside(y, Minimum, 0) == x) return 1;
  if (y.is(Relu) && is_polynomial(y[0], x, {0, -1})) return -1;
  return std::nullopt;
}

// relu(x) + a * min(x, 0) = prelu(x, a), where min(x, 0) may be -relu(-x)
Result recognise_prelu(Match& match) {
  const Value y(match);
  if (!(y.is(Add) || y.is(Sub)) || !y.is_precise()) return std::nullopt;
  for (size_t slot = 0; slot < (y.is(Add) ? 2 : 1); ++slot) {
    if (!y[slot].is(Relu)) continue;
    const Value x = y[slot][0];
    std::optional<Sloped> slope = sloped(term_of(y[1 - slot]));
    const std::optional<double> multiple = slope ? multiple_of_negative_part(slope->base, x) : std::nullopt;
    if (!multiple) continue;
    slope->coefficient *= y.is(Sub) ? -*multiple : *multiple;
    return replace_by_prelu(match, x, *slope);
  }
  return std::nullopt;
}

// select(x > 0, x, a * x) = prelu(x, a)
Result recognise_selected_prelu(Match& match) {
  const Value y(match);
  if (!y.as<ops::Select>() || !y.is_precise()) return std::nullopt;
  for (const auto& [fn, kept] : {std::pair{Greater, 1}, {GreaterEqual, 1}, {Less, 2}, {LessEqual, 2}}) {
    if (operand_beside(y[0], fn, 0) != y[kept]) continue;
    const std::optional<Sloped> slope = sloped(term_of(y[3 - kept]));
    if (slope && slope->base == y[kept]) return replace_by_prelu(match, y[kept], *slope);
  }
  return std::nullopt;
}

// Dropout that keeps everything still draws its mask: floor(u + 1) = 1 and u >= 0, for a uniform u in [0, 1).
Result drop_idle_dropout(Match& match) {
  const Value y(match);
  const Value sum = y.is(Floor) ? y[0] : y;
  const bool is_mask = y.is(Floor) ? sum.is(Add) : y.is(GreaterEqual);
  const auto is_uniform = [](Value u) {
    return u.is_precise() && !u.as<Opaque>() && u.node().op->name() == "RandomUniform";
  };
  if (!is_mask || !(is_uniform(sum[0]) || is_uniform(sum[1]))) return std::nullopt;
  const std::optional<Value> u = y.is(Floor) ? operand_beside(sum, Add, 1) : operand_beside(y, GreaterEqual, 0);
  if (!u) return match.decline("the dropout is not known to keep everything; --fix can set its rate");
  Patch patch(match.graph);
  return match.replace(patch, patch.add(make_op<ops::Fill>(), {(*u)[0], patch.constant(*y.fact().type, 1)}));
}

}  // namespace

std::vector<Rewrite> activation_idioms() {
  return {{"recognise_relu", recognise_relu},
          {"recognise_relu6", recognise_relu6},
          {"recognise_sigmoid", recognise_sigmoid},
          {"recognise_gated_activation", recognise_gated_activation},
          {"recognise_leaky_relu", recognise_leaky_relu},
          {"recognise_prelu", recognise_prelu},
          {"recognise_selected_prelu", recognise_selected_prelu},
          {"drop_idle_dropout", drop_idle_dropout}};
}

}  // namespace tract::idioms
