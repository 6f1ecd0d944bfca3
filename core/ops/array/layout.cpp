#include "core/ops/array/layout.h"

#include <algorithm>

#include "core/base/checked.h"
#include "core/graph/axis_map.h"
#include "core/ops/index_type.h"

namespace tract::ops {
namespace {

// The rules that hold between `space` [n, sizes..., rest...] and `batch` [n * blocks, cells..., rest...].
void block_rules(Solver& s, const Port& space, const Port& batch, const Port& block, const Port& margins) {
  s.equals(batch.type, space.type);
  s.equals(batch.rank, space.rank);
  require_index_type(s, block, "an integer block");
  require_index_type(s, margins, "integer margins");
  s.equals(block.rank, 1);
  s.equals(margins.shape, Dims{block->dim(0), 2});
  const std::optional<int64_t> count = block->dim(0).integer();
  if (!count || !space->shape) return;
  s.require_rank(space, int(std::min<int64_t>(*count, 64)) + 1);
  for (int64_t axis = *count + 1; axis < *space->rank(); ++axis) s.equals(batch.shape[axis], space.shape[axis]);
  const std::optional<Ints> sizes = block->ints();
  if (!sizes) return;
  if (std::ranges::any_of(*sizes, [](int64_t size) { return size < 1; }))
    fail("its block {} is empty", to_string(*sizes));
  s.equals(batch.shape[0], space.shape[0] * volume(*sizes));
  for (int64_t axis = 0; axis < *count; ++axis) {
    const Dim before = margins.value[2 * axis].get(), after = margins.value[2 * axis + 1].get();
    if (before.is_at_most(-1) || after.is_at_most(-1)) fail("a padding or a crop is negative");
    s.equals(space.shape[axis + 1] + (before + after), batch.shape[axis + 1] * (*sizes)[axis]);
  }
}

// One copy from space to batch for each position in the block.
std::vector<Copy> block_copies(const Shape& space, const Shape& batch, const Ints& block, const Ints& margins) {
  const Ints space_strides = strides_of(space), batch_strides = strides_of(batch);
  std::vector<Copy> copies;
  Ints position(block.size());
  do {
    Copy copy{0, 0, space, 0, space_strides, int64_t(copies.size()) * space[0] * batch_strides[0], batch_strides};
    for (size_t i = 0; i < block.size(); ++i) {
      const int64_t first_cell = -floor_div(position[i] - margins[2 * i], block[i]);
      const int64_t first_frame = first_cell * block[i] + position[i] - margins[2 * i];
      copy.shape[i + 1] = std::max<int64_t>(-floor_div(first_frame - space[i + 1], block[i]), 0);
      copy.from += first_frame * space_strides[i + 1];
      copy.from_strides[i + 1] *= block[i];
      copy.to += first_cell * batch_strides[i + 1];
    }
    copies.push_back(copy);
  } while (next_index(position, block));
  return copies;
}

Ints checked_order(Ints order) {
  std::vector<bool> seen(order.size());
  for (int64_t& axis : order) {
    axis = resolve_axis(axis, order.size());
    if (seen[axis]) fail("its order names axis {} twice", axis);
    seen[axis] = true;
  }
  return order;
}

}  // namespace

void Transpose::rules(Solver& s, Ports in, Ports out) const {
  s.equals(out[0].type, in[0].type);
  s.equals(out[0].rank, in[0].rank);
  require_index_type(s, in[1], "an integer order");
  s.equals(in[1].rank, 1);
  s.equals(in[0].rank, in[1].shape[0]);
  const Ints order = checked_order(in[1]->ints().value_or(Ints{}));
  for (size_t axis = 0; axis < order.size(); ++axis) s.equals(out[0].shape[int64_t(axis)], in[0].shape[order[axis]]);
}

AxisMap Transpose::axis_map(size_t input, const Facts& in, const Facts& /*out*/) const {
  AxisMap map = mixed_axes(in[input]);
  const Ints order = input == 0 ? checked_order(in[1].ints().value_or(Ints{})) : Ints{};
  for (size_t axis = 0; axis < order.size(); ++axis) map[order[axis]] = int(axis);
  return map;
}

std::vector<Walk> Transpose::walks(const Facts& in, const Facts& out) const {
  const Dims strides = Walk::dense(*in[0].shape).strides;
  const Ints order = checked_order(in[1].ints().value_or(Ints{}));
  Walk walk{*out[0].shape, Dims(strides.size())};
  for (size_t axis = 0; axis < order.size(); ++axis) walk.strides[axis] = strides[order[axis]];
  return {walk};
}

void SpaceToBatch::rules(Solver& s, Ports in, Ports out) const { block_rules(s, in[0], out[0], in[1], in[2]); }

std::vector<Copy> SpaceToBatch::copies(const Facts& in, const Facts& out) const {
  const Shape space = *in[0].fixed_shape(), batch = *out[0].fixed_shape();
  std::vector<Copy> copies = block_copies(space, batch, *in[1].ints(), *in[2].ints());
  if (volume(batch) > volume(space)) copies.insert(copies.begin(), {Copy::kZeros, 0, {volume(batch)}, 0, {0}, 0, {1}});
  return copies;
}

void BatchToSpace::rules(Solver& s, Ports in, Ports out) const { block_rules(s, out[0], in[0], in[1], in[2]); }

std::vector<Copy> BatchToSpace::copies(const Facts& in, const Facts& out) const {
  std::vector<Copy> copies = block_copies(*out[0].fixed_shape(), *in[0].fixed_shape(), *in[1].ints(), *in[2].ints());
  for (Copy& copy : copies) copy = reversed(copy);
  return copies;
}

SpaceToDepth::SpaceToDepth(int64_t block, bool inverse) : block(block), inverse(inverse) {
  if (block < 1 || block > INT32_MAX) fail("its block size {} is out of range", block);
}

Attributes SpaceToDepth::attributes() const { return {{"block", block}}; }

void SpaceToDepth::rules(Solver& s, Ports in, Ports out) const {
  const Port broad = inverse ? out[0] : in[0], deep = inverse ? in[0] : out[0];
  s.equals(out[0].type, in[0].type);
  s.equals(in[0].rank, 4);
  s.equals(out[0].rank, 4);
  s.equals(deep.shape[0], broad.shape[0]);
  s.equals(broad.shape[1], deep.shape[1] * block);
  s.equals(broad.shape[2], deep.shape[2] * block);
  s.equals(deep.shape[3], broad.shape[3] * (block * block));
}

AxisMap SpaceToDepth::axis_map(size_t /*input*/, const Facts& in, const Facts& /*out*/) const {
  return leading_axes(in[0], 3);
}

std::vector<Copy> SpaceToDepth::copies(const Facts& in, const Facts& out) const {
  const Shape deep = *(inverse ? in : out)[0].fixed_shape();
  const int64_t rows = deep[0] * deep[1], columns = deep[2], run = deep[3] / block;
  const Shape shape = {rows, columns, block, run};
  const Copy to_depth{0, 0, shape, 0, {columns * deep[3], run, columns * run, 1}, 0, strides_of(shape)};
  return {inverse ? reversed(to_depth) : to_depth};
}

}  // namespace tract::ops
