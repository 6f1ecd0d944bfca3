#include "core/ops/array/shape.h"

#include <algorithm>
#include <array>

#include "core/ops/array/rows.h"
#include "core/ops/define.h"

namespace tract::ops {
namespace {

Dims broadcast_dims(Dims a, Dims b) {
  if (a.size() < b.size()) std::swap(a, b);
  b.insert(b.begin(), a.size() - b.size(), 1);
  for (size_t i = 0; i < a.size(); ++i) {
    if (always_differ(a[i], b[i]) && always_differ(a[i], 1) && always_differ(b[i], 1)) {
      fail("the sizes {} and {} do not broadcast", a[i].to_string(), b[i].to_string());
    }
    a[i] = broadcast(a[i], b[i]);
  }
  return a;
}

// The axes that `own` has with size 1 or lacks, or none if the shapes are equal. Nothing if that depends on a symbol.
std::optional<Ints> stretched_axes(Dims own, const Dims& other) {
  const size_t rank = broadcast_dims(own, other).size();
  if (std::ranges::equal(own, other, [](const Dim& a, const Dim& b) { return same_size(a, b); })) return Ints();
  const bool may_be_equal =
      std::ranges::equal(own, other, [](const Dim& a, const Dim& b) { return !always_differ(a, b); });
  own.insert(own.begin(), rank - own.size(), 1);
  Ints axes;
  for (size_t axis = 0; axis < rank; ++axis) {
    if (always_differ(own[axis], 1)) continue;
    if (own[axis] != 1 || may_be_equal) return std::nullopt;
    axes.push_back(int64_t(axis));
  }
  return axes;
}

}  // namespace

std::string ShapeOf::name() const { return std::array{"Shape", "Size", "Rank"}[size_t(question)]; }

Attributes ShapeOf::attributes() const { return {{"type", type}}; }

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

OpPtr broadcast_shapes() {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    for (const Port& shape : {in[0], in[1], out[0]}) {
      expect_integers(s, shape, 1);
      s.equals(shape.type, in[0].type);
    }
    s.equals(out[0].shape[0], max(in[0]->dim(0), in[1]->dim(0)));
    const auto is_known = [](const Port& shape) { return shape->dims() && !std::ranges::count(*shape->dims(), Dim()); };
    if (is_known(in[0]) && is_known(in[1])) s.equals(out[0].value, broadcast_dims(*in[0]->dims(), *in[1]->dims()));
  };
  const auto eval = [](const Tensors& in, Tensors& out) {
    out[0].assign(*to_ints(broadcast_dims(to_dims(in[0].ints()), to_dims(in[1].ints()))));
  };
  return define({.name = "BroadcastArgs", .rules = rules, .eval = eval});
}

OpPtr broadcast_axes_of_shapes() {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    for (const Port& vector : {in[0], in[1], out[0], out[1]}) {
      expect_integers(s, vector, 1);
      s.equals(vector.type, in[0].type);
    }
    for (const size_t side : {0, 1}) {
      const std::optional<Dims> own = in[side]->dims(), other = in[1 - side]->dims();
      const std::optional<Ints> axes = own && other ? stretched_axes(*own, *other) : std::nullopt;
      if (!axes) continue;
      s.equals(out[side].shape[0], std::ssize(*axes));
      s.equals(out[side].value, to_dims(*axes));
    }
  };
  const auto eval = [](const Tensors& in, Tensors& out) {
    for (const size_t side : {0, 1})
      out[side] =
          vector_of(in[0].type(), stretched_axes(to_dims(in[side].ints()), to_dims(in[1 - side].ints())).value());
  };
  return define({.name = "BroadcastAxes", .outputs = 2, .rules = rules, .eval = eval});
}

}  // namespace tract::ops
