#include "core/cpu/lowering/strided_view.h"

#include <algorithm>

#include "core/ops/copy.h"

namespace tract {
namespace {

Outlet before_views(const Graph& graph, Outlet outlet) {
  constexpr int kMaxViews = 8;  // keeps a long chain with many readers linear in time
  for (int i = 0; i < kMaxViews && is_settled_view(graph, graph.node(outlet)); ++i)
    outlet = graph.node(outlet).inputs[0];
  return outlet;
}

/// How `outlet` is read from an input of its node, if one copy fills it.
std::optional<StridedView> single_copy(const Graph& graph, Outlet outlet) {
  constexpr size_t kMaxPorts = 16;  // each reader lists all the node's copies
  const Node& node = graph.node(outlet);
  const auto* op = dynamic_cast<const ops::CopyOp*>(node.op.get());
  if (!op || node.inputs.size() > kMaxPorts || node.outputs.size() > kMaxPorts) return std::nullopt;
  const Facts in = graph.input_facts(outlet.node), out = graph.output_facts(outlet.node);
  for (size_t slot = 0; slot < in.size(); ++slot) {
    if (!in[slot].is_fixed() || (!op->moves(slot, in.size()) && !in[slot].value)) return std::nullopt;
  }
  if (!std::ranges::all_of(out, &Fact::is_fixed) || out[outlet.port].size() == 0) return std::nullopt;

  std::vector<ops::Copy> copies = op->copies(in, out);
  std::erase_if(copies, [&](const ops::Copy& copy) { return copy.output != int(outlet.port); });
  if (copies.size() != 1 || copies[0].input < 0) return std::nullopt;
  const ops::Copy& copy = copies[0];
  const Ints dense = strides_of(copy.shape);
  for (size_t axis = 0; axis < dense.size(); ++axis) {
    if (copy.shape[axis] != 1 && copy.to_strides[axis] != dense[axis]) return std::nullopt;
  }
  return StridedView{before_views(graph, node.inputs[copy.input]), copy.shape, copy.from_strides, copy.from};
}

}  // namespace

std::optional<StridedView> reshaped(const StridedView& view, const Shape& shape) {
  if (volume(shape) != volume(view.shape) || volume(shape) == 0) return std::nullopt;
  StridedView result{view.source, shape, Ints(shape.size(), 0), view.offset};
  // From the innermost axis, each new axis takes its part of a run of old axes that are walked as one.
  size_t unused = view.shape.size();
  int64_t run = 1;
  int64_t stride = 0;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 1) continue;
    while (run % shape[axis] != 0) {
      const int64_t size = view.shape[--unused];
      if (size == 1) continue;
      if (run == 1) stride = view.strides[unused];
      if (view.strides[unused] != stride * run) return std::nullopt;
      run *= size;
    }
    result.strides[axis] = stride;
    stride *= shape[axis];
    run /= shape[axis];
  }
  return result;
}

StridedView dense_view(const Graph& graph, Outlet outlet) {
  const Shape shape = *graph.fact(outlet).fixed_shape();
  return {before_views(graph, outlet), shape, strides_of(shape)};
}

StridedView trace_view(const Graph& graph, Outlet outlet) {
  StridedView dense = dense_view(graph, outlet);
  const std::optional<StridedView> copied = single_copy(graph, dense.source);
  return copied ? reshaped(*copied, dense.shape).value_or(dense) : dense;
}

bool is_settled_view(const Graph& graph, const Node& node) {
  if (!node.op->is_view() || node.op->purity() != Purity::Pure) return false;
  const auto is_constant = [&](Outlet input) { return bool(graph.fact(input).value); };
  return graph.fact(node.inputs[0]).is_fixed() && node.outputs[0].fact.is_fixed() &&
         std::all_of(node.inputs.begin() + 1, node.inputs.end(), is_constant);
}

const Node* sole_producer(const Graph& graph, Outlet outlet) {
  while (graph.uses(outlet) == 1 && is_settled_view(graph, graph.node(outlet))) outlet = graph.node(outlet).inputs[0];
  const Node& node = graph.node(outlet);
  const auto fits = [&](Outlet input) { return graph.fact(input).is_fixed() && graph.fact(input).type == Type::F32; };
  return graph.uses(outlet) == 1 && std::ranges::all_of(node.inputs, fits) ? &node : nullptr;
}

}  // namespace tract
