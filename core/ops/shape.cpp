#include "core/ops/shape.h"

#include <array>

namespace tract::ops {

std::string ShapeOf::name() const { return std::array{"Shape", "Size", "Rank"}[size_t(question)]; }

Attributes ShapeOf::attributes() const { return {{"type", std::string(name_of(type))}}; }

void ShapeOf::rules(Solver& s, Ports in, Ports out) const {
  s.equals(out[0].type, type);
  s.require(out[0].type, is_integer, "an integer result");
  if (question == ShapeQuestion::Shape) return s.equals(out[0].value, in[0].shape);
  s.equals(out[0].rank, 0);
  s.equals(out[0].value[0], question == ShapeQuestion::Rank ? Linear(in[0].rank) : Linear(in[0]->size()));
}

void ShapeOf::eval(const Tensors& in, Tensors& out) const {
  if (question == ShapeQuestion::Shape) return out[0].assign(in[0].shape());
  out[0].assign(Ints{question == ShapeQuestion::Rank ? in[0].rank() : in[0].size()});
}

}  // namespace tract::ops
