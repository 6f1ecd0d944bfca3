#include "core/ops/array/dynamic_slice.h"

#include <algorithm>

#include "core/ops/copy.h"
#include "core/ops/define.h"

namespace tract::ops {
namespace {

void block_rules(Solver& s, const Port& whole, const Port& block, const Port& starts) {
  expect_integers(s, starts, 1);
  s.equals(block.type, whole.type);
  s.equals(block.rank, whole.rank);
  s.equals(starts.shape[0], whole.rank, "starts");
  for (int axis = 0; axis < whole->rank().value_or(0); ++axis) {
    if ((whole->dim(axis) - block->dim(axis)).is_at_most(-1))
      fail("a block of {} does not fit in {}", to_string(*block->shape), whole->to_string());
  }
}

// Of the block's first element.
int64_t block_offset(const Shape& whole, const Shape& block, const Tensor& starts) {
  const Ints wanted = starts.ints();
  int64_t offset = 0;
  for (size_t axis = 0; axis < whole.size(); ++axis)
    offset = offset * whole[axis] + std::clamp<int64_t>(wanted[axis], 0, whole[axis] - block[axis]);
  return offset;
}

}  // namespace

void DynamicSlice::rules(Solver& s, Ports in, Ports out) const {
  expect_integers(s, in[2], 1);
  s.equals(in[2].value, out[0].shape);
  block_rules(s, in[0], out[0], in[1]);
}

void DynamicSlice::eval(const Tensors& in, Tensors& out) const {
  if (out[0].size() == 0) return;
  const Shape &whole = in[0].shape(), &block = out[0].shape();
  run_copy({0, 0, block, block_offset(whole, block, in[1]), strides_of(whole), 0, strides_of(block)}, in[0], out[0]);
}

void DynamicUpdateSlice::rules(Solver& s, Ports in, Ports out) const {
  s.alike(out[0], in[0]);
  block_rules(s, in[0], in[1], in[2]);
}

void DynamicUpdateSlice::eval(const Tensors& in, Tensors& out) const {
  copy_elements(out[0], 0, in[0], 0, in[0].size());
  if (in[1].size() == 0) return;
  const Shape &whole = in[0].shape(), &block = in[1].shape();
  run_copy({0, 0, block, 0, strides_of(block), block_offset(whole, block, in[2]), strides_of(whole)}, in[1], out[0]);
}

}  // namespace tract::ops
