// Identities that hold for NaN and the infinities too. So x * 0 and x - x stay.
#include <cmath>

#include "core/passes/declutter/rewrites.h"
#include "core/passes/declutter/value.h"
#include "core/passes/readers.h"

namespace tract::declutter {
namespace {

using enum ops::BinaryFn;
using enum ops::UnaryFn;

bool holds_floats(Value y) { return y.fact().type && is_float(*y.fact().type); }

// x + 0 = x - 0 = x * 1 = x / 1 = x ^ 1 = x
Result drop_neutral_operand(Match& match) {
  const Value y(match);
  if (!y.as<ops::Binary>()) return std::nullopt;
  for (const auto& [fn, neutral] : {std::pair{Add, 0}, {Sub, 0}, {Mul, 1}, {Div, 1}, {Pow, 1}}) {
    const std::optional<Value> x = operand_beside(y, fn, neutral);
    if (!x) continue;
    // -0 + 0 is 0, and so is -0 - -0.
    const bool clears_sign = neutral == 0 && std::signbit(*with_constant(y)->constant.uniform()) == (fn == Sub);
    if (clears_sign && holds_floats(y) && is_zero_sign_read(match.graph, y)) {
      return match.decline("it turns -0 into 0, which a reader can tell");
    }
    return match.replace(*x);
  }
  return std::nullopt;
}

// -(-x) = x and not(not(x)) = x
Result drop_double_negation(Match& match) {
  const Value y(match);
  if (!y.as<ops::Unary>()) return std::nullopt;
  for (const ops::UnaryFn fn : {Neg, LogicalNot, Invert, Conj}) {
    if (y.is(fn) && y[0].is(fn)) return match.replace(y[0][0]);
  }
  return std::nullopt;
}

// f(f(x)) = f(x) for an idempotent function, and relu(relu6(x)) = relu6(x)
Result drop_repeated_function(Match& match) {
  const Value y(match);
  if (!y.as<ops::Unary>()) return std::nullopt;
  for (const ops::UnaryFn fn : {Relu, Relu6, Abs, Floor, Ceil, Round}) {
    if (y.is(fn) && (y[0].is(fn) || (fn == Relu && y[0].is(Relu6)))) return match.replace(y[0]);
  }
  return std::nullopt;
}

// x * x = x ^ 2 = square(x)
Result recognise_square(Match& match) {
  const Value y(match);
  const std::optional<Value> x = y.is(Mul) && y[0] == y[1] ? y[0] : operand_beside(y, Pow, 2);
  if (!x || !holds_floats(y)) return std::nullopt;
  Patch patch(match.graph);
  return match.replace(patch, ops::unary(patch, Square, *x));
}

// square(a - b) = squared_difference(a, b)
Result recognise_squared_difference(Match& match) {
  const Value y(match);
  if (!y.is(Square) || !y[0].is(Sub) || !y.is_precise() || !y[0].has_one_use()) return std::nullopt;
  Patch patch(match.graph);
  return match.replace(patch, ops::binary(patch, SquaredDifference, y[0][0], y[0][1]));
}

// A constant operand goes second where the order is free, and one of shape [1, ..., 1, C] becomes a vector.
Result tidy_constant_operand(Match& match) {
  const std::optional<WithConstant> operands = with_constant(Value(match));
  if (!operands || operands->x.fact().value) return std::nullopt;
  const Tensor& value = operands->constant.fact().value;
  const bool swaps = operands->is_constant_first && is_commutative(Value(match));
  const bool flattens = value.rank() > 1 && value.size() > 0 && is_per_channel(operands->constant.fact());
  if (!swaps && !flattens) return std::nullopt;
  Patch patch(match.graph);
  Outlets inputs = {operands->x, flattens ? patch.constant(value.reshaped({value.size()})) : operands->constant};
  if (operands->is_constant_first && !swaps) std::swap(inputs[0], inputs[1]);
  return match.replace(patch, ops::binary(patch, match.node.as<ops::Binary>()->fn, inputs[0], inputs[1]));
}

}  // namespace

std::vector<Rewrite> neutral_arithmetic() {
  return {{"drop_neutral_operand", drop_neutral_operand},
          {"drop_double_negation", drop_double_negation},
          {"drop_repeated_function", drop_repeated_function},
          {"recognise_square", recognise_square},
          {"recognise_squared_difference", recognise_squared_difference},
          {"tidy_constant_operand", tidy_constant_operand}};
}

}  // namespace tract::declutter
