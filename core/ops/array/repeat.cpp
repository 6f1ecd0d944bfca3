#include "core/ops/array/repeat.h"

#include <cmath>

#include "core/graph/axis_map.h"
#include "core/ops/define.h"
#include "core/ops/index_type.h"
#include "core/ops/wide_type.h"

namespace tract::ops {
namespace {

// In the type's own arithmetic, since the count depends on how it rounds.
template <class T>
int64_t float_range_size(double start, double limit, double step) {
  const T count = std::ceil(std::fabs((T(limit) - T(start)) / T(step)));
  if (!(count < T(0x1p62))) fail("its range has too many elements");
  return int64_t(count);
}

[[noreturn]] void refuse_step() { fail("its step is zero, or leads away from its limit"); }

// Without a sign, since the distance between two i64 need not fit in one.
int64_t integer_range_size(int64_t start, int64_t limit, int64_t step) {
  if (step == 0 || (step > 0 ? limit < start : limit > start)) refuse_step();
  const uint64_t distance = uint64_t(std::max(start, limit)) - uint64_t(std::min(start, limit));
  const uint64_t stride = step > 0 ? uint64_t(step) : -uint64_t(step);
  const uint64_t count = distance / stride + (distance % stride != 0);
  if (count > INT64_MAX) fail("its range has too many elements");
  return int64_t(count);
}

Dim range_size(Ports in) {
  if (in[0]->type && is_float(*in[0]->type)) {
    if (!in[0]->value || !in[1]->value || !in[2]->value) return {};
    const double start = in[0]->value.doubles()[0], limit = in[1]->value.doubles()[0], step = in[2]->value.doubles()[0];
    if (step == 0 || (limit - start) * step < 0) refuse_step();
    return (in[0]->type == Type::F64 ? float_range_size<double> : float_range_size<float>)(start, limit, step);
  }
  if (in[0]->integer() && in[1]->integer() && in[2]->integer())
    return integer_range_size(*in[0]->integer(), *in[1]->integer(), *in[2]->integer());
  const Dim step = in[2].value[0].get(), distance = in[1].value[0].get() - in[0].value[0].get();
  if (step.integer() == 0 || (step.is_at_least(1) ? distance : step.is_at_most(-1) ? -distance : 0).is_at_most(-1))
    refuse_step();
  return ceil_div(distance, step);
}

}  // namespace

void Fill::rules(Solver& s, Ports in, Ports out) const {
  s.equals(out[0].type, in[1].type);
  s.equals(in[1]->size(), 1, "value");
  require_index_type(s, in[0], "an integer shape");
  if (in[0]->rank() == 0) return s.equals(out[0].shape, in[0]->dims().value_or(Dims(1)));  // an old form of [n]
  if (in[0]->shape || always_differ(out[0].rank.get(), 1)) s.equals(in[0].value, out[0].shape);
}

std::vector<Walk> Fill::walks(const Facts& /*in*/, const Facts& out) const { return {{{out[0].size()}, {0}}}; }

void FillLike::rules(Solver& s, Ports in, Ports out) const {
  s.alike(out[0], in[0]);
  if (const std::optional<Dims> elements = out[0]->dims())
    s.equals(out[0].value, Dims(elements->size(), int64_t(ones)));
}

AxisMap FillLike::axis_map(size_t /*input*/, const Facts& in, const Facts& /*out*/) const {
  return leading_axes(in[0], 0);
}

void FillLike::eval(const Tensors& in, Tensors& out) const {
  out[0] = ones ? Tensor::filled(in[0].type(), in[0].shape(), 1) : Tensor::zeros(in[0].type(), in[0].shape());
}

void Tile::rules(Solver& s, Ports in, Ports out) const {
  s.equals(out[0].type, in[0].type);
  s.equals(out[0].rank, in[0].rank);
  require_index_type(s, in[1], "integer multiples");
  s.equals(in[1].rank, 1);
  s.equals(in[1].shape[0], in[0].rank, "multiples");
  for (int axis = 0; axis < in[0]->rank().value_or(0); ++axis) {
    const Dim multiple = in[1].value[axis].get();
    if (multiple.is_at_most(-1)) fail("a multiple is negative ({})", multiple.to_string());
    s.equals(out[0].shape[axis],
             multiple.integer() > 0 ? in[0].shape[axis] * *multiple.integer() : in[0]->dim(axis) * multiple);
  }
}

AxisMap Tile::axis_map(size_t input, const Facts& in, const Facts& /*out*/) const {
  if (input > 0) return mixed_axes(in[input]);
  AxisMap map = leading_axes(in[0], 0);
  const Dims multiples = in[1].dims().value_or(Dims(map.size()));
  for (size_t axis = 0; axis < map.size(); ++axis) {
    if (multiples[axis] != 1) map[axis] = kMixed;
  }
  return map;
}

std::vector<Walk> Tile::walks(const Facts& in, const Facts& /*out*/) const {
  const Walk own = Walk::dense(*in[0].shape);
  const Dims multiples = in[1].dims().value_or(Dims(own.shape.size()));
  Walk walk;
  for (size_t axis = 0; axis < own.shape.size(); ++axis) {
    walk.shape.insert(walk.shape.end(), {multiples[axis], own.shape[axis]});
    walk.strides.insert(walk.strides.end(), {0, own.strides[axis]});
  }
  return {walk};
}

void BroadcastTo::rules(Solver& s, Ports in, Ports out) const {
  s.equals(out[0].type, in[0].type);
  require_index_type(s, in[1], "an integer shape");
  s.equals(in[1].value, out[0].shape);
  s.require_rank(out[0], in[0]->rank().value_or(0));
  for (int axis = -in[0]->rank().value_or(0); axis < 0; ++axis) {
    if (always_differ(in[0]->dim(axis), 1)) s.equals(in[0].shape[axis], out[0].shape[axis]);
  }
}

std::vector<Walk> BroadcastTo::walks(const Facts& in, const Facts& out) const {
  return {Walk::dense(*in[0].shape).broadcast_to(*out[0].shape)};
}

void Range::rules(Solver& s, Ports in, Ports out) const {
  s.require(out[0].type, is_real, "real numbers");
  for (size_t i = 0; i < 3; ++i) {
    s.equals(in[i].type, out[0].type);
    s.equals(in[i]->size(), 1, "value");
  }
  s.equals(out[0].shape, Dims{range_size(in)});
}

void Range::eval(const Tensors& in, Tensors& out) const {
  const auto fill = [&]<class T>(T) {
    const Widened<T> start(in[0]), step(in[2]);
    Accumulator<T> values(out[0]);
    for (int64_t i = 0; i < out[0].size(); ++i) values[i] = start[0] + T(i) * step[0];
    values.store();
  };
  const Type type = out[0].type();
  type == Type::F64 ? fill(double{}) : is_float(type) ? fill(float{}) : fill(uint64_t{});
}

OpPtr linear_space() {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    s.require(in[0].type, is_float, "a float type");
    s.equals(in[0].rank, 0);
    s.alike(in[1], in[0]);
    s.equals(out[0].type, in[0].type);
    s.equals(out[0].shape, Dims{expect_count(s, in[2])});
    if (out[0]->size() == 0) fail("it needs a count of at least 1");
  };
  const auto eval = [](const Tensors& in, Tensors& out) {
    const double start = in[0].doubles()[0], stop = in[1].doubles()[0];
    const int64_t last = out[0].size() - 1;
    Accumulator<double> y(out[0]);
    y[last] = stop;
    y[0] = start;
    for (int64_t i = 1; i < last; ++i) y[i] = start + (stop - start) / double(last) * double(i);
    y.store();
  };
  return define({.name = "LinSpace", .rules = rules, .eval = eval});
}

}  // namespace tract::ops
