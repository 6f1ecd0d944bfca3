#include "core/ops/array/reorder.h"

#include <algorithm>

#include "core/graph/axis_map.h"
#include "core/ops/array/rows.h"
#include "core/ops/define.h"
#include "core/ops/math/reduce.h"

namespace tract::ops {
namespace {

Copy whole_copy(const Shape& shape) { return {0, 0, shape, 0, strides_of(shape), 0, strides_of(shape)}; }

void read_backwards(Copy& copy, size_t axis) {
  copy.from += (copy.shape[axis] - 1) * copy.from_strides[axis];
  copy.from_strides[axis] *= -1;
}

}  // namespace

void Reverse::rules(Solver& s, Ports in, Ports out) const {
  s.alike(out[0], in[0]);
  s.equals(in[1].rank, 1);
  if (in[1]->type == Type::Bool) return s.equals(in[1].shape[0], in[0].rank, "flags");
  expect_integers(s, in[1]);
  if (in[0]->shape && in[1]->value) distinct_axes(*in[1]->ints(), *in[0]->rank());
}

AxisMap Reverse::axis_map(size_t input, const Facts& in, const Facts& /*out*/) const {
  if (input > 0) return mixed_axes(in[input]);
  AxisMap map = leading_axes(in[0], 0);
  const std::optional<Ints> axes = in[1].ints();
  const bool has_flags = in[1].type == Type::Bool;
  for (size_t axis = 0; axis < map.size(); ++axis) {
    if (!axes || (has_flags ? (*axes)[axis] != 0 : bool(listed_axes(*axes, map.size())[axis]))) map[axis] = kReversed;
  }
  return map;
}

std::vector<Copy> Reverse::copies(const Facts& in, const Facts& /*out*/) const {
  Copy copy = whole_copy(*in[0].fixed_shape());
  const Ints axes = *in[1].ints();
  const std::vector<bool> reversed =
      in[1].type == Type::Bool ? std::vector<bool>(axes.begin(), axes.end()) : distinct_axes(axes, copy.shape.size());
  for (size_t axis = 0; axis < reversed.size(); ++axis) {
    if (reversed[axis]) read_backwards(copy, axis);
  }
  return {copy};
}

void Roll::rules(Solver& s, Ports in, Ports out) const {
  s.alike(out[0], in[0]);
  s.require_rank(in[0], 1);
  expect_integers(s, in[1]);
  expect_integers(s, in[2]);
  s.equals(in[1].shape, in[2].shape);
}

// Each rolled axis cuts every block in two.
std::vector<Copy> Roll::copies(const Facts& in, const Facts& /*out*/) const {
  const Shape shape = *in[0].fixed_shape();
  const Ints given = *in[1].ints(), axes = *in[2].ints();
  Ints shifts(shape.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    const int axis = resolve_axis(axes[i], shape.size());
    shifts[axis] = (shifts[axis] + given[i] % shape[axis] + shape[axis]) % shape[axis];
  }
  std::vector<Copy> blocks = {whole_copy(shape)};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    for (size_t i = blocks.size(); shifts[axis] != 0 && i-- > 0;) {
      Copy wrapped = blocks[i];
      blocks[i].shape[axis] -= shifts[axis];
      blocks[i].to += shifts[axis] * wrapped.to_strides[axis];
      wrapped.shape[axis] = shifts[axis];
      wrapped.from += blocks[i].shape[axis] * wrapped.from_strides[axis];
      blocks.push_back(wrapped);
    }
  }
  return blocks;
}

OpPtr reverse_sequences(int64_t time_axis, int64_t batch_axis) {
  if (time_axis < 0 || batch_axis < 0 || time_axis == batch_axis) fail("it needs two axes, counted from the start");
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    s.alike(out[0], in[0]);
    expect_integers(s, in[1], 1);
    s.equals(in[1].shape[0], in[0].shape[batch_axis], "lengths");
    if (in[0]->shape) resolve_axis(time_axis, *in[0]->rank());
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    out[0].assign(in[0]);
    const Ints lengths = in[1].ints();
    for (int64_t i = 0; i < std::ssize(lengths); ++i) {
      if (lengths[i] < 0 || lengths[i] > in[0].dim(int(time_axis))) fail("the length {} is out of range", lengths[i]);
      Copy copy = whole_copy(in[0].shape());
      copy.from = copy.to = i * copy.to_strides[batch_axis];
      copy.shape[batch_axis] = 1;
      copy.shape[time_axis] = lengths[i];
      read_backwards(copy, time_axis);
      run_copy(copy, in[0], out[0]);
    }
  };
  return define({.name = "ReverseSequence",
                 .attributes = {{"time_axis", time_axis}, {"batch_axis", batch_axis}},
                 .rules = rules,
                 .eval = eval});
}

OpPtr bitcast(Type to) {
  if (!is_number(to)) fail("bytes cannot be read as {}", name_of(to));
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    s.require(in[0].type, is_plain, "numbers");
    s.equals(out[0].type, to);
    if (!in[0]->type) return;
    const auto before = int64_t(size_of(*in[0]->type)), after = int64_t(size_of(to));
    share_leading_axes(s, in[0], before<after, out[0], before> after);
    if (before < after) s.equals(in[0].shape[-1], after / before);
    if (before > after) s.equals(out[0].shape[-1], before / after);
  };
  const auto eval = [=](const Tensors& in, Tensors& out) { out[0].assign(in[0].reinterpreted(to, out[0].shape())); };
  return define({.name = "Bitcast", .attributes = {{"to", to}}, .rules = rules, .eval = eval});
}

}  // namespace tract::ops
