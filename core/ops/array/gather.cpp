#include "core/ops/array/gather.h"

#include <numeric>

#include "core/graph/axis_map.h"
#include "core/ops/array/rows.h"
#include "core/ops/index_type.h"

namespace tract::ops {

Attributes Gather::attributes() const { return batch_dims ? Attributes{{"batch_dims", batch_dims}} : Attributes{}; }

void Gather::rules(Solver& s, Ports in, Ports out) const {
  const Port table = in[0], indices = in[1];
  s.equals(out[0].type, table.type);
  s.require(indices.type, is_integer, "integer indices");
  require_index_type(s, in[2], "an integer axis");
  s.equals(in[2]->size(), 1, "axis");
  s.require_rank(table, 1);
  if (batch_dims < 0 && !indices->shape) return;
  const int64_t batch = batch_dims < 0 ? batch_dims + *indices->rank() : batch_dims;
  if (batch < 0 || batch > indices->rank().value_or(batch)) fail("batch_dims {} is out of range", batch_dims);
  s.equals(out[0].rank, table.rank + indices.rank - batch - 1);
  if (!in[2]->integer() || !table->shape || !indices->shape) return;
  const int picked = resolve_axis(*in[2]->integer(), *table->rank());
  if (picked < batch) fail("its axis {} lies among its {} batch dims", picked, batch);
  int at = 0;
  for (int axis = 0; axis < batch; ++axis) s.equals(indices.shape[axis], table.shape[axis]);
  for (int axis = 0; axis < picked; ++axis) s.equals(out[0].shape[at++], table.shape[axis]);
  for (int64_t axis = batch; axis < *indices->rank(); ++axis) s.equals(out[0].shape[at++], indices.shape[axis]);
  for (int axis = picked + 1; axis < *table->rank(); ++axis) s.equals(out[0].shape[at++], table.shape[axis]);
}

AxisMap Gather::axis_map(size_t input, const Facts& in, const Facts& out) const {
  const std::optional<int64_t> axis = in[2].integer();
  if (input == 2) return mixed_axes(in[2]);
  if (!axis) return AxisMap(*in[input].rank(), kIndexed);
  const int picked = resolve_axis(*axis, *in[0].rank());
  const int added = *out[0].rank() - *in[0].rank() + 1;  // the axes of the indices, without the batch's
  if (input == 0) {
    AxisMap map = axes_around(in[0], picked, added - 1);
    map[picked] = kIndexed;
    return map;
  }
  AxisMap map = leading_axes(in[1], 0);
  std::iota(map.end() - added, map.end(), picked);
  return map;
}

std::optional<double> Gather::harmless_value(size_t input, const Facts& /*in*/) const {
  return input == 1 ? std::optional(0.0) : std::nullopt;
}

void Gather::eval(const Tensors& in, Tensors& out) const {
  if (out[0].size() == 0) return;
  const Ints indices = in[1].ints();
  const auto [outer, length, inner] = split_at(in[0].shape(), resolve_axis(in[2].ints()[0], in[0].rank()));
  const int64_t batches =
      volume(std::span(in[1].shape()).first(batch_dims < 0 ? batch_dims + in[1].rank() : batch_dims));
  const int64_t picks = in[1].size() / batches;
  for (int64_t block = 0; block < outer; ++block) {
    for (int64_t pick = 0; pick < picks; ++pick) {
      const int64_t index = checked_index(indices[block / (outer / batches) * picks + pick], length);
      copy_elements(out[0], (block * picks + pick) * inner, in[0], (block * length + index) * inner, inner);
    }
  }
}

}  // namespace tract::ops
