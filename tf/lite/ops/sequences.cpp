#include "tf/lite/ops/sequences.h"

#include "core/control/recurrent.h"
#include "core/ops/array/view.h"
#include "core/ops/build.h"
#include "core/ops/math/matmul.h"

namespace tract::lite {
namespace {

bool has_elements(const Operator& op, size_t slot) {
  return op.has_input(slot) && op.stored_rank(slot) > 0 && volume(op.stored_shape(slot)) > 0;
}

}  // namespace

Outlet run_one_step(Operator& op, SequenceLayer layer) {
  return op.add(make_op<ops::Squeeze>(Ints{0}), {layer(ops::expand_dims(op, op.input(0), 0))});
}

Outlet run_sequence(Operator& op, Outlet x, bool time_major, SequenceLayer layer) {
  if (time_major) return layer(ops::ensure_rank(op, x, 3));
  return ops::transpose(op, layer(ops::transpose(op, x, {1, 0, 2})), {1, 0, 2});
}

Outlets run_both_ways(Operator& op, const Bidirectional& form, SequenceLayer forward, SequenceLayer backward) {
  if (has_elements(op, form.auxiliary_weights)) fail("tract does not support its weights for an auxiliary input");
  // An auxiliary input with no weights is the backward output of the layer before.
  const Outlet backward_input = op.input(has_elements(op, form.auxiliary_input) ? form.auxiliary_input : 0);
  const Outlet first = run_sequence(op, op.input(0), form.time_major, forward);
  const Outlet second = run_sequence(op, backward_input, form.time_major, [&](Outlet frames) {
    return ops::reverse(op, backward(ops::reverse(op, frames, 0)), 0);
  });
  return form.merge_outputs ? Outlets{ops::concat(op, {first, second}, 2)} : Outlets{first, second};
}

Outlet state_matrix(Operator& op, size_t slot, int64_t size) { return ops::reshape(op, op.input(slot), {-1, size}); }

int64_t stored_rows(const Operator& op, size_t slot) {
  if (op.stored_rank(slot) == 0) fail("its input {} is a scalar, and must be weights", slot);
  return op.stored_shape(slot)[0];
}

Outlet project(Builder& b, Outlet x, Outlet weights) { return b.add(make_op<ops::MatMul>(false, true), {x, weights}); }

Outlet integer_projection(Builder& b, Outlet x, const ops::Quantisation& of_x, Outlet weights) {
  const Outlet zero_point = b.constant(of_x.type, double(of_x.zero_point()));
  return ops::integer_product(b, make_op<ops::MatMul>(false, true), x, zero_point, weights, b.constant(Type::I8, 0));
}

}  // namespace tract::lite
