#include "core/ops/math/unary.h"

#include <cmath>

#include "core/ops/define.h"
#include "core/ops/math/plain_functions.h"

namespace tract::ops {

using enum UnaryFn;

std::string Unary::name() const { return function_name(row_of(fn)); }

Attributes Unary::attributes() const { return fn == LeakyRelu ? Attributes{{"alpha", alpha}} : Attributes{}; }

void Unary::rules(Solver& s, Ports in, Ports out) const {
  if (has_trait(row_of(fn), kernels::element_traits::kPredicate)) {
    s.equals(out[0].type, Type::Bool);
  } else {
    s.equals(out[0].type, in[0].type);
  }
  s.equals(out[0].shape, in[0].shape);
  if (fn == LogicalNot) s.equals(in[0].type, Type::Bool);
  if (in[0]->type && !is_defined_for(row_of(fn), *in[0]->type)) fail("it is not defined for {}", name_of(*in[0]->type));
  if (std::optional<Dims> elements = in[0]->elements; elements && (fn == Neg || fn == Abs || fn == Relu)) {
    for (Dim& x : *elements) x = fn == Neg ? -x : max(x, fn == Abs ? -x : 0);
    s.equals(out[0].value, *elements);
  }
}

void Unary::eval(const Tensors& in, Tensors& out) const {
  evaluate_function(row_of(fn), in[0], fn == LeakyRelu ? Tensor::scalar(alpha) : Tensor(), out[0]);
}

Attributes Cast::attributes() const { return {{"to", to}}; }

void Cast::rules(Solver& s, Ports in, Ports out) const {
  s.equals(out[0].type, to);
  s.equals(out[0].shape, in[0].shape);
  if (in[0]->type != to) s.require(in[0].type, is_plain, "numbers or booleans");
  if (in[0]->elements && (to == Type::I32 || to == Type::I64)) s.equals(out[0].value, *in[0]->elements);
}

void Cast::eval(const Tensors& in, Tensors& out) const { out[0].assign(in[0]); }

OpPtr check_finite(std::string message) {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    s.require(in[0].type, is_float, "a float type");
    s.alike(out[0], in[0]);
  };
  const auto eval = [message](const Tensors& in, Tensors& out) {
    for (const double value : in[0].doubles()) {
      if (!std::isfinite(value)) fail("its input holds {}: {}", value, message);
    }
    out[0].assign(in[0]);
  };
  return define({.name = "CheckNumerics",
                 .attributes = {{"message", message}},
                 .axis_map = mixes_last_axes(0),
                 .rules = rules,
                 .eval = eval});
}

}  // namespace tract::ops
