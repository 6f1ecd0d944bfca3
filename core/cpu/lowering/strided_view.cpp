#include "core/cpu/lowering/strided_view.h"

#include <algorithm>

#include "core/ops/array/layout.h"

namespace tract {
namespace {

bool are_known(const Dims& dims) { return std::ranges::all_of(dims, &Dim::is_known); }

bool has_known_values(const Fact& fact) { return fact.value || (fact.elements && are_known(*fact.elements)); }

bool divides(const Dim& divisor, const Dim& dim) { return same_size(dim / divisor * divisor, dim); }

Outlet before_views(const Graph& graph, Outlet outlet) {
  constexpr int kMaxViews = 8;  // keeps a long chain with many readers linear in time
  for (int i = 0; i < kMaxViews && is_settled_view(graph, graph.node(outlet)); ++i)
    outlet = graph.node(outlet).inputs[0];
  return outlet;
}

/// How `outlet` is read from an input of its node, if one walk fills it.
std::optional<StridedView> single_walk(const Graph& graph, Outlet outlet) {
  constexpr size_t kMaxPorts = 64;  // each reader lists all the node's walks
  const Node& node = graph.node(outlet);
  const auto* op = dynamic_cast<const ops::WalkOp*>(node.op.get());
  if (!op || node.outputs.size() > kMaxPorts) return std::nullopt;
  const Facts in = graph.input_facts(outlet.node), out = graph.output_facts(outlet.node);
  const size_t moved = op->moved_input(in.size());
  for (size_t slot = 0; slot < in.size(); ++slot) {
    if (!is_settled(in[slot]) || (slot != moved && !has_known_values(in[slot]))) return std::nullopt;
  }
  if (!std::ranges::all_of(out, is_settled) || out[outlet.port].size() == 0) return std::nullopt;
  ops::Walk walk = op->walks(in, out)[outlet.port];
  if (!walk.offset.is_known() || !are_known(walk.shape) || !are_known(walk.strides)) return std::nullopt;
  return StridedView{std::move(walk), before_views(graph, node.inputs[moved])};
}

/// `outer`, which walks over a tensor, as a walk over the source of `inner`, which is that tensor.
std::optional<StridedView> composed(const Graph& graph, const Node& node, const StridedView& outer,
                                    const StridedView& inner) {
  const std::optional<StridedView> flat = reshaped(inner, {product(inner.shape)});
  if (flat && flat->strides[0] == 1)
    return StridedView{{outer.shape, outer.strides, outer.offset + inner.offset}, inner.source};
  const std::optional<Ints> order = node.as<ops::Transpose>() ? graph.fact(node.inputs[1]).ints() : std::nullopt;
  if (!order || !has_dense_rows(inner)) return std::nullopt;
  const std::optional<StridedView> operand = reshaped(inner, *graph.fact(node.inputs[0]).shape);
  if (!operand) return std::nullopt;
  StridedView view = *operand;
  for (size_t axis = 0; axis < order->size(); ++axis) {
    const int from = resolve_axis((*order)[axis], order->size());
    view.shape[axis] = operand->shape[from];
    view.strides[axis] = operand->strides[from];
  }
  return view;
}

/// The same through up to `depth` nodes.
std::optional<StridedView> longest_walk(const Graph& graph, Outlet outlet, int depth) {
  const std::optional<StridedView> outer = single_walk(graph, outlet);
  const std::optional<StridedView> inner =
      outer && depth > 1 ? longest_walk(graph, outer->source, depth - 1) : std::nullopt;
  return inner ? composed(graph, graph.node(outlet), *outer, *inner).value_or(*outer) : outer;
}

}  // namespace

bool is_settled(const Fact& fact) { return fact.type && fact.has_known_dims(); }

std::optional<StridedView> reshaped(const StridedView& view, const Dims& shape) {
  const Dim size = product(shape);
  if (!same_size(size, product(view.shape)) || size == 0 || !are_known(view.strides)) return std::nullopt;
  StridedView result{{shape, Dims(shape.size(), 0), view.offset}, view.source};
  // From the innermost axis, each new axis takes its part of a run of old axes that are walked as one.
  size_t unused = view.shape.size();
  Dim run = 1, stride = 0;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 1) continue;
    while (!divides(shape[axis], run)) {
      if (unused == 0) return std::nullopt;
      const Dim& length = view.shape[--unused];
      if (length == 1) continue;
      if (run == 1) stride = view.strides[unused];
      if (!same_size(view.strides[unused], stride * run)) return std::nullopt;
      run = run * length;
    }
    result.strides[axis] = stride;
    stride = stride * shape[axis];
    run = run / shape[axis];
  }
  return are_known(result.strides) ? std::optional(std::move(result)) : std::nullopt;
}

StridedView dense_view(const Graph& graph, Outlet outlet) {
  return {ops::Walk::dense(*graph.fact(outlet).shape), before_views(graph, outlet)};
}

StridedView trace_view(const Graph& graph, Outlet outlet) {
  constexpr int kMaxWalks = 3;
  StridedView dense = dense_view(graph, outlet);
  const std::optional<StridedView> walked = longest_walk(graph, dense.source, kMaxWalks);
  return walked ? reshaped(*walked, dense.shape).value_or(dense) : dense;
}

bool has_dense_rows(const ops::Walk& walk) {
  return walk.shape.empty() || walk.shape.back() == 1 || walk.strides.back() == 1;
}

bool is_settled_view(const Graph& graph, const Node& node) {
  if (!node.op->is_view() || node.op->purity() != Purity::Pure) return false;
  const auto is_known = [&](Outlet input) { return has_known_values(graph.fact(input)); };
  return is_settled(graph.fact(node.inputs[0])) && is_settled(node.outputs[0].fact) &&
         std::all_of(node.inputs.begin() + 1, node.inputs.end(), is_known);
}

const Node* sole_producer(const Graph& graph, Outlet outlet) {
  while (graph.uses(outlet) == 1 && is_settled_view(graph, graph.node(outlet))) outlet = graph.node(outlet).inputs[0];
  const Node& node = graph.node(outlet);
  const auto fits = [&](Outlet input) { return is_settled(graph.fact(input)) && graph.fact(input).type == Type::F32; };
  return graph.uses(outlet) == 1 && std::ranges::all_of(node.inputs, fits) ? &node : nullptr;
}

}  // namespace tract
