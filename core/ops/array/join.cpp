#include "core/ops/array/join.h"

#include <algorithm>

#include "core/graph/axis_map.h"
#include "core/ops/index_type.h"

namespace tract::ops {
namespace {

// `whole` is `parts` laid end to end along the axis.
void concatenation_rules(Solver& s, const Port& whole, const std::vector<Port>& parts, const Port& axis_port) {
  require_index_type(s, axis_port, "an integer axis");
  s.equals(axis_port->size(), 1, "axis");
  for (const Port& part : parts) {
    s.equals(part.type, whole.type);
    s.equals(part.rank, whole.rank);
  }
  if (!axis_port->integer() || !whole->shape) return;
  const int joined = resolve_axis(*axis_port->integer(), *whole->rank());
  Linear length = 0;
  for (const Port& part : parts) {
    length.add(part.shape[joined]);
    for (int axis = 0; axis < *whole->rank(); ++axis) {
      if (axis != joined) s.equals(part.shape[axis], whole.shape[axis]);
    }
  }
  s.equals(whole.shape[joined], length);
}

// `whole` is `parts` stacked along a new axis.
void stack_rules(Solver& s, const Port& whole, Ports parts, int64_t new_axis) {
  for (size_t i = 0; i < parts.size(); ++i) s.alike(parts[i], parts[0]);
  if (parts.size() > 0) {
    s.equals(parts[0].type, whole.type);
    s.equals(whole.rank, parts[0].rank + 1);
  }
  if (!whole->shape) return;
  const int stacked = resolve_axis(new_axis, *whole->rank());
  s.equals(whole.shape[stacked], int64_t(parts.size()));
  for (int axis = 0; parts.size() > 0 && axis + 1 < *whole->rank(); ++axis) {
    s.equals(parts[0].shape[axis], whole.shape[axis + (axis >= stacked)]);
  }
}

// Where each part lies in the whole.
std::vector<Walk> part_walks(const Fact& whole, std::span<const Fact> parts, std::optional<int64_t> axis) {
  if (!axis) return std::vector(parts.size(), Walk{.offset = Dim()});
  const int cut = resolve_axis(*axis, *whole.rank());
  const std::span<const Dim> shape = *whole.shape;
  const Dim outer = product(shape.first(cut)), inner = product(shape.subspan(cut + 1));
  std::vector<Walk> walks;
  Dim offset = 0;
  for (const Fact& part : parts) {
    const Dim run = part.rank() == whole.rank() ? part.dim(cut) * inner : inner;
    walks.push_back({{outer, run}, {shape[cut] * inner, 1}, offset});
    offset = offset + run;
  }
  return walks;
}

std::vector<Copy> joining_copies(const Fact& whole, std::span<const Fact> parts, int64_t axis) {
  std::vector<Copy> copies;
  for (const Walk& place : part_walks(whole, parts, axis)) {
    const Shape shape = *to_ints(place.shape);
    copies.push_back(
        {int(copies.size()), 0, shape, 0, strides_of(shape), *place.offset.integer(), *to_ints(place.strides)});
  }
  return copies;
}

std::vector<Port> first_ports(Ports ports, size_t count) {
  std::vector<Port> first;
  for (size_t i = 0; i < count; ++i) first.push_back(ports[i]);
  return first;
}

}  // namespace

void Concat::rules(Solver& s, Ports in, Ports out) const {
  concatenation_rules(s, out[0], first_ports(in, std::max<size_t>(in.size(), 2) - 1), in.back());
}

AxisMap Concat::axis_map(size_t input, const Facts& in, const Facts& /*out*/) const {
  return input + 1 < in.size() ? axes_around(in[input], in.back().integer()) : mixed_axes(in[input]);
}

std::vector<Copy> Concat::copies(const Facts& in, const Facts& out) const {
  return joining_copies(out[0], std::span(in).first(in.size() - 1), *in.back().integer());
}

Attributes Pack::attributes() const { return {{"axis", axis}}; }

void Pack::rules(Solver& s, Ports in, Ports out) const {
  s.equals(out[0].type, in[0].type);
  stack_rules(s, out[0], in, axis);
}

AxisMap Pack::axis_map(size_t input, const Facts& in, const Facts& /*out*/) const {
  AxisMap map = leading_axes(in[input], 0);
  for (size_t later = resolve_axis(axis, map.size() + 1); later < map.size(); ++later) ++map[later];
  return map;
}

std::vector<Copy> Pack::copies(const Facts& in, const Facts& out) const { return joining_copies(out[0], in, axis); }

Attributes Unpack::attributes() const { return {{"axis", axis}, {"count", count}}; }

void Unpack::rules(Solver& s, Ports in, Ports out) const { stack_rules(s, in[0], out, axis); }

AxisMap Unpack::axis_map(size_t /*input*/, const Facts& in, const Facts& /*out*/) const {
  return axes_around(in[0], axis, -1);
}

std::vector<Walk> Unpack::walks(const Facts& in, const Facts& out) const { return part_walks(in[0], out, axis); }

Attributes Split::attributes() const { return {{"count", count}}; }

void Split::rules(Solver& s, Ports in, Ports out) const {
  if (count == 0) fail("it splits into no parts");
  concatenation_rules(s, in[0], first_ports(out, count), in[1]);
  if (in.size() > 2) {
    require_index_type(s, in[2], "integer sizes");
    s.equals(in[2].shape, Dims{int64_t(count)});
  }
  const std::optional<int64_t> axis = in[1]->integer();
  if (!axis) return;
  if (in.size() == 2) {
    for (size_t i = 0; i < count; ++i) s.equals(in[0].shape[*axis], out[i].shape[*axis] * int64_t(count));
    return;
  }
  const Dims sizes = in[2]->value ? to_dims(*in[2]->ints()) : in[2]->dims().value_or(Dims(count));
  if (std::ranges::count(sizes, Dim(-1)) > 1) fail("only one of its sizes {} may be -1", to_string(sizes));
  for (size_t i = 0; i < count; ++i) {
    if (sizes[i].integer() != -1) s.equals(out[i].shape[*axis], sizes[i]);
  }
}

AxisMap Split::axis_map(size_t input, const Facts& in, const Facts& /*out*/) const {
  return input == 0 ? axes_around(in[0], in[1].integer()) : mixed_axes(in[input]);
}

std::vector<Walk> Split::walks(const Facts& in, const Facts& out) const {
  return part_walks(in[0], out, in[1].integer());
}

}  // namespace tract::ops
