#include "core/graph/leaves.h"

namespace tract {

void Source::rules(Solver& /*s*/, Ports /*in*/, Ports /*out*/) const {}

Attributes Const::attributes() const { return {{"value", values_text(value, 8)}}; }

void Const::rules(Solver& s, Ports /*in*/, Ports out) const {
  if (!out[0]->value) s.equals(out[0].value, value);
}

void Const::eval(const Tensors& /*in*/, Tensors& out) const { out[0] = value; }

Tensors Const::parameters() const { return {value}; }

SymbolicConst::SymbolicConst(Type type, Shape shape, Dims elements)
    : type(type), shape(std::move(shape)), elements(std::move(elements)) {}

Attributes SymbolicConst::attributes() const {
  return {{"type", type}, {"shape", shape}, {"value", to_string(elements)}};
}

void SymbolicConst::rules(Solver& s, Ports /*in*/, Ports out) const {
  s.equals(out[0].type, type);
  s.equals(out[0].shape, to_dims(shape));
  s.equals(out[0].value, elements);
}

void SymbolicConst::eval(const Tensors& /*in*/, Tensors& out) const {
  const std::optional<Ints> ints = to_ints(elements);
  if (!ints) fail_with_hint("no input settles the symbols of " + to_string(elements), "bind them with --set");
  out[0].assign(*ints);
}

OpPtr SymbolicConst::bind(const Bindings& bindings) const {
  Dims bound;
  for (const Dim& element : elements) {
    bound.push_back(element.bind(bindings));
    if (element.is_known() && !bound.back().is_known()) fail("integer division by zero");
  }
  if (const std::optional<Ints> ints = to_ints(bound)) return make_op<Const>(Tensor::from_ints(type, shape, *ints));
  return make_op<SymbolicConst>(type, shape, std::move(bound));
}

Opaque::Opaque(std::string op, std::string reason, size_t outputs, Purity purity)
    : op(std::move(op)), reason(std::move(reason)), outputs_(outputs), purity_(purity) {}

void Opaque::rules(Solver& /*s*/, Ports /*in*/, Ports /*out*/) const {}

}  // namespace tract
