#include "core/ops/define.h"

#include <algorithm>

#include "core/graph/axis_map.h"
#include "core/graph/infer.h"
#include "core/ops/index_type.h"

namespace tract::ops {

AxisMapper mixes_last_axes(int count) {
  return [count](size_t input, const Facts& in, const Facts& /*out*/) {
    return input == 0 ? leading_axes(in[0], count) : mixed_axes(in[input]);
  };
}

AxisMapper broadcasts_inputs() {
  return [](size_t input, const Facts& in, const Facts& out) { return broadcast_axes(in[input], out[0]); };
}

void Defined::eval(const Tensors& in, Tensors& out) const {
  const bool has_work = std::ranges::any_of(out, [](const Tensor& result) { return result.size() != 0; });
  if (definition.rules_check_values || !has_work) infer(*this, in);  // with no work, only the rules see the values
  if (has_work) definition.eval(in, out);
}

AxisMap Defined::axis_map(size_t input, const Facts& in, const Facts& out) const {
  return definition.axis_map ? definition.axis_map(input, in, out) : AxisMap();
}

Dim Defined::multiply_adds(const Facts& in, const Facts& out) const {
  return definition.multiply_adds ? definition.multiply_adds(in, out) : 0;
}

OpPtr define(Definition definition) { return make_op<Defined>(std::move(definition)); }

void expect(Solver& s, const Port& port, Type type, std::initializer_list<Dim> shape) {
  s.equals(port.type, type);
  s.equals(port.shape, Dims(shape));
}

void expect_integers(Solver& s, const Port& port, std::optional<int> rank) {
  require_index_type(s, port, "integers");
  if (rank) s.equals(port.rank, *rank);
}

Dim expect_count(Solver& s, const Port& port) {
  expect_integers(s, port, 0);
  Dim count = port.value[0].get();
  if (count.is_at_most(-1)) fail("it needs a count and gets {}", count.to_string());
  return count;
}

Dims expect_integer_vector(Solver& s, const Port& port, int64_t count) {
  expect_integers(s, port, 1);
  s.equals(port.shape[0], count);
  return port->dims().value_or(Dims(count));
}

void share_leading_axes(Solver& s, const Port& a, int a_tail, const Port& b, int b_tail) {
  s.require_rank(a, a_tail);
  s.require_rank(b, b_tail);
  s.equals(a.rank - a_tail, b.rank - b_tail);
  for (int axis = 0; axis < a->rank().value_or(0) - a_tail; ++axis) s.equals(a.shape[axis], b.shape[axis]);
}

void share_trailing_axes(Solver& s, const Port& a, int64_t a_head, const Port& b, int64_t b_head) {
  s.require_rank(a, int(std::min<int64_t>(a_head, INT32_MAX)));
  s.require_rank(b, int(std::min<int64_t>(b_head, INT32_MAX)));
  s.equals(a.rank - a_head, b.rank - b_head);
  for (int64_t back = 1; back <= a->rank().value_or(0) - a_head; ++back) s.equals(a.shape[-back], b.shape[-back]);
}

void starts_with_axes(Solver& s, const Port& whole, const Port& head) {
  for (int axis = 0; axis < head->rank().value_or(0); ++axis) s.equals(whole.shape[axis], head.shape[axis]);
}

}  // namespace tract::ops
