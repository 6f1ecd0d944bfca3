#include "onnx/arithmetic/reshape_target.h"

#include "core/ops/define.h"

namespace tract::onnx {
namespace {

// A symbol counts as a size of its own. For a run in which it is 0, the planner falls back on the graph as it was.
Dims with_copied_sizes(Dims target, const std::optional<Dims>& own) {
  for (size_t axis = 0; axis < target.size(); ++axis) {
    if (target[axis] != 0) continue;
    if (own && axis >= own->size()) fail("its shape copies axis {} of a tensor of rank {}", axis, own->size());
    target[axis] = own ? (*own)[axis] : Dim();
  }
  return target;
}

}  // namespace

OpPtr reshape_target() {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    ops::expect_integers(s, in[0], 1);
    s.alike(out[0], in[0]);
    if (const std::optional<Dims> target = in[0]->dims())
      s.equals(out[0].value, with_copied_sizes(*target, in[1]->dims()));
  };
  const auto eval = [](const Tensors& in, Tensors& out) {
    out[0].assign(*to_ints(with_copied_sizes(to_dims(in[0].ints()), to_dims(in[1].ints()))));
  };
  return ops::define({.name = "ReshapeTarget", .rules = rules, .eval = eval});
}

}  // namespace tract::onnx
