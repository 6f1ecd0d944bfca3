#include "core/ops/math/binary.h"

#include <algorithm>

#include "core/ops/array/rows.h"
#include "core/ops/copy.h"
#include "core/ops/math/plain_functions.h"

namespace tract::ops {
namespace {

using enum BinaryFn;

void combine_strings(BinaryFn fn, const Tensor& a, const Tensor& b, Tensor& result) {
  const auto spread = [&](const Tensor& x) {
    return x.size() == 1 || x.size() == result.size() ? x : broadcast_to(x, result.shape());
  };
  const Tensor left = spread(a), right = spread(b);
  const auto lefts = left.values<std::string>(), rights = right.values<std::string>();
  for (int64_t i = 0; i < result.size(); ++i) {
    const std::string &x = lefts[lefts.size() > 1 ? i : 0], &y = rights[rights.size() > 1 ? i : 0];
    if (fn == Add) {
      result.mutable_values<std::string>()[i] = x + y;
    } else {
      result.mutable_values<bool>()[i] = (x == y) == (fn == Equal);
    }
  }
}

// TensorFlow shifts by no less than 0 and by less than the width.
Tensor clamped_shifts(const Tensor& shifts) {
  Tensor clamped = shifts.cast(Type::F64).clone();
  for (double& shift : clamped.mutable_values<double>())
    shift = std::clamp(shift, 0., 8. * double(size_of(shifts.type())) - 1);
  return clamped;
}

Dim is_negative(const Dim& x) { return x.is_at_most(-1) ? 1 : x.is_at_least(0) ? 0 : Dim(); }

Dim symbolic_result(BinaryFn fn, const Dim& a, const Dim& b) {
  const bool divides = b.integer() != 0;
  const bool floors = divides && a.is_at_least(0) && b.is_at_least(0);
  switch (fn) {
    case Add: return a + b;
    case Sub: return a - b;
    case Mul: return a * b;
    case FloorDiv: return divides ? a / b : Dim();
    case FloorMod: return divides ? a % b : Dim();
    case Div:
    case TruncateDiv: return floors ? a / b : Dim();
    case TruncateMod: return floors ? a % b : Dim();
    case Maximum: return max(a, b);
    case Minimum: return min(a, b);
    case Equal: return same_size(a, b) ? 1 : always_differ(a, b) ? 0 : Dim();
    case NotEqual: return 1 - symbolic_result(Equal, a, b);
    case Less: return is_negative(a - b);
    case LessEqual: return is_negative(a - b - 1);
    case Greater: return is_negative(b - a);
    case GreaterEqual: return is_negative(b - a - 1);
    default: return {};
  }
}

// For each element of the result, the position of the operand's element.
Ints positions(const Fact& operand, const Shape& result) {
  return broadcast_to(Tensor::of(*operand.fixed_shape(), count_up(*operand.size().integer())), result).ints();
}

void solve_elements(BinaryFn fn, Solver& s, Ports in, Ports out) {
  if ((!in[0]->elements && !in[1]->elements) || !out[0]->is_fixed() || out[0]->value) return;
  const std::optional<Dims> a = in[0]->dims(), b = in[1]->dims();
  const Shape shape = *out[0]->fixed_shape();
  if (!a || !b || volume(shape) > kMaxSymbolicElements) return;
  const Ints left = positions(*in[0], shape), right = positions(*in[1], shape);
  Dims results;
  for (size_t i = 0; i < left.size(); ++i) results.push_back(symbolic_result(fn, (*a)[left[i]], (*b)[right[i]]));
  if (!is_comparison(fn)) {
    s.equals(out[0].value, results);
  } else if (const std::optional<Ints> verdicts = to_ints(results)) {
    s.equals(out[0].value, Tensor::from_ints(Type::Bool, shape, *verdicts));
  }
}

}  // namespace

std::string Binary::name() const { return function_name(row_of(fn)); }

Attributes Binary::attributes() const { return {{"operands", AttributeValue(int(operands)).hidden()}}; }

std::optional<double> Binary::harmless_value(size_t input, const Facts& in) const {
  return input == 1 && refuses_some_integers(fn) && is_integer(*in[1].type) ? std::optional(1.0) : std::nullopt;
}

void Binary::rules(Solver& s, Ports in, Ports out) const {
  s.equals(in[1].type, in[0].type);
  if (is_comparison(fn)) {
    s.equals(out[0].type, Type::Bool);
  } else {
    s.equals(out[0].type, in[0].type);
  }
  if (in[0]->type && !is_defined_for(row_of(fn), *in[0]->type)) fail("it is not defined for {}", name_of(*in[0]->type));
  if (operands == Operands::Broadcast) {
    s.broadcasts(out[0].shape, {in[0].shape, in[1].shape});
  } else {
    s.equals(out[0].shape, in[0].shape);
  }
  if (operands == Operands::SameShape) s.equals(in[1].shape, in[0].shape);
  if (operands == Operands::Bias) {
    s.equals(in[1].rank, 1);
    s.equals(in[0].shape[-1], in[1].shape[0], "channels");
  }
  solve_elements(fn, s, in, out);
}

void Binary::eval(const Tensors& in, Tensors& out) const {
  if (in[0].type() == Type::String) return combine_strings(fn, in[0], in[1], out[0]);
  const auto spread = [&](const Tensor& x) { return x.size() == 1 ? x : broadcast_to(x, out[0].shape()); };
  const Tensor right = fn == LeftShift || fn == RightShift ? clamped_shifts(in[1]) : in[1];
  evaluate_function(row_of(fn), spread(in[0]), spread(right), out[0]);
}

}  // namespace tract::ops
