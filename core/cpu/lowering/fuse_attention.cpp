#include <algorithm>

#include "core/cpu/lowering/lowering.h"
#include "core/cpu/lowering/strided_view.h"
#include "core/cpu/ops/fused_attention.h"
#include "core/ops/array/layout.h"

namespace tract {
namespace {

bool suits_attention(const ops::Walk& walk, bool needs_dense_rows) {
  const auto runs_forwards = [](const Dim& stride) { return stride.is_at_least(0); };
  return std::ranges::all_of(walk.strides, runs_forwards) && (has_dense_rows(walk) || !needs_dense_rows);
}

/// Where the elements of `outlet` end up: in the transpose that alone reads it, if that keeps the rows whole.
StridedView destination(const Graph& graph, Outlet outlet) {
  const Dims& shape = *graph.fact(outlet).shape;
  for (Outlet at = outlet; graph.uses(at) == 1 && !graph.output(at).readers.empty();) {
    at = {graph.output(at).readers[0], 0};
    const Node& reader = graph.node(at);
    if (is_settled_view(graph, reader)) continue;
    const std::optional<Ints> order = reader.as<ops::Transpose>() ? graph.fact(reader.inputs[1]).ints() : std::nullopt;
    if (!order) break;
    const Dims strides = ops::Walk::dense(*graph.fact(at).shape).strides;
    StridedView view{{*graph.fact(reader.inputs[0]).shape, strides}, at};
    for (size_t axis = 0; axis < strides.size(); ++axis)
      view.strides[resolve_axis((*order)[axis], strides.size())] = strides[axis];
    if (const std::optional<StridedView> found = reshaped(view, shape); found && suits_attention(*found, true))
      return *found;
    break;
  }
  return {ops::Walk::dense(shape), outlet};
}

// Attention reads its heads where the projections left them, and writes them where the next one wants them.
std::optional<Patch> fuse_attention(Match& match) {
  const Graph& graph = match.graph;
  if (!match.node.as<ops::Attention>()) return std::nullopt;
  const auto is_usable = [](const Fact& fact) {
    return fact.type == Type::F32 && is_settled(fact) && fact.size() != 0;
  };
  if (!std::ranges::all_of(graph.input_facts(match.id), is_usable) || !is_usable(match.fact(match.output())))
    return match.decline("an operand is empty, or its shape is not known");

  const StridedView target = destination(graph, match.output());
  ops::FusedAttention::Layout layout{{}, target, *graph.fact(target.source).shape};
  Outlets inputs;
  for (const Outlet operand : match.node.inputs) {
    const bool is_packed = inputs.size() == 1 || inputs.size() == 2;
    StridedView view = trace_view(graph, operand);
    if (!suits_attention(view, !is_packed)) view = dense_view(graph, operand);
    layout.operands.push_back(view);
    inputs.push_back(view.source);
  }
  Patch patch(graph);
  const auto attention = std::static_pointer_cast<const ops::Attention>(match.node.op);
  patch.replace(target.source, patch.add(make_op<ops::FusedAttention>(attention, std::move(layout)), inputs));
  return patch;
}

}  // namespace

Pass attention_fusion() { return {"fuse-attention", {{"fuse-attention", fuse_attention}}}; }

}  // namespace tract
