#include "core/ops/array/select.h"

#include "core/graph/axis_map.h"
#include "core/ops/copy.h"

namespace tract::ops {

Attributes Select::attributes() const { return by_row ? Attributes{{"by_row", true}} : Attributes{}; }

void Select::rules(Solver& s, Ports in, Ports out) const {
  s.equals(in[0].type, Type::Bool);
  s.equals(in[2].type, in[1].type);
  s.equals(out[0].type, in[1].type);
  if (!by_row) return s.broadcasts(out[0].shape, {in[0].shape, in[1].shape, in[2].shape});
  s.equals(in[2].shape, in[1].shape);
  s.equals(out[0].shape, in[1].shape);
  if (in[0]->rank() == 1) s.equals(in[0].shape[0], in[1].shape[0], "rows");
  if (in[0]->rank() > 1) s.equals(in[0].shape, in[1].shape);
}

AxisMap Select::axis_map(size_t input, const Facts& in, const Facts& out) const {
  return by_row ? leading_axes(in[input], 0) : broadcast_axes(in[input], out[0]);
}

void Select::eval(const Tensors& in, Tensors& out) const {
  const Shape& shape = out[0].shape();
  Shape condition_shape = in[0].shape();
  if (by_row) condition_shape.resize(shape.size(), 1);
  const Tensor condition = broadcast_to(in[0].reshaped(condition_shape), shape);
  const Tensor choices[] = {broadcast_to(in[2], shape), broadcast_to(in[1], shape)};
  const std::span<const bool> picks = condition.values<bool>();
  for (int64_t start = 0, end = 0; start < out[0].size(); start = end) {
    while (end < out[0].size() && picks[end] == picks[start]) ++end;
    copy_elements(out[0], start, choices[picks[start]], start, end - start);
  }
}

}  // namespace tract::ops
