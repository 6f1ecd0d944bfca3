// A classifier reads one token of its last layer. The slice moves up, so that the other tokens are never computed.
#include <algorithm>

#include "core/cpu/lowering/lowering.h"
#include "core/cpu/lowering/strided_view.h"
#include "core/graph/axis_map.h"
#include "core/ops/array/layout.h"
#include "core/ops/array/slice.h"
#include "core/ops/build.h"
#include "core/ops/math/matmul.h"
#include "core/ops/nn/attention.h"
#include "core/ops/nn/normalise.h"

namespace tract {
namespace {

/// One position along one axis.
struct Frame {
  bool operator==(const Frame&) const = default;

  int axis;
  Dim index;
};

// Nothing unless the node takes one frame of an axis other than the last, and all of the others.
std::optional<Frame> frame_taken_by(const Graph& graph, NodeId id) {
  const Node& node = graph.node(id);
  const auto* op = dynamic_cast<const ops::SliceOp*>(node.op.get());
  if (!op || node.outputs[0].fact.type != Type::F32 || !is_settled(node.outputs[0].fact)) return std::nullopt;
  const Fact& x = graph.fact(node.inputs[0]);
  const std::optional<ops::SliceLayout> layout = op->layout(graph.input_facts(id));
  if (!layout || !is_settled(x)) return std::nullopt;
  std::optional<Frame> frame;
  for (int axis = 0; axis < *x.rank(); ++axis) {
    const auto& [start, count, step] = layout->ranges[axis];
    if (step == 1 && start == 0 && same_size(count, x.dim(axis))) continue;
    if (frame || count != 1 || !start.is_known() || axis == *x.rank() - 1) return std::nullopt;
    frame = {axis, start};
  }
  return frame;
}

Outlet take(Patch& patch, Outlet x, int axis, const Dim& index) {
  Dims begin(*patch.fact(x).rank(), 0), sizes = *patch.fact(x).shape;
  begin[axis] = index;
  sizes[axis] = 1;
  const auto vector = [&](const Dims& dims) { return ops::dims_constant(patch, dims, {std::ssize(dims)}, Type::I64); };
  return patch.add(make_op<ops::Slice>(), {x, vector(begin), vector(sizes)});
}

std::optional<Outlet> frame_before_view(Patch& patch, const Graph& graph, Outlet view, const Frame& frame) {
  const Outlet x = graph.node(view).inputs[0];
  const std::span<const Dim> from = *graph.fact(x).shape, to = *graph.fact(view).shape;
  for (size_t axis = 0; axis < from.size(); ++axis) {
    if (same_size(from[axis], to[frame.axis]) &&
        same_size(product(from.subspan(axis + 1)), product(to.subspan(frame.axis + 1)))) {
      return take(patch, x, int(axis), frame.index);
    }
  }
  return std::nullopt;
}

// The op on one frame of each operand. No value makes these ops fail, so the other frames need not be seen.
std::optional<Outlet> frame_before_op(Patch& patch, const Graph& graph, Outlet y, const Frame& frame) {
  const Node& node = graph.node(y);
  const bool is_safe = node.as<ops::Unary>() || node.as<ops::Binary>() || node.as<ops::MatMul>() ||
                       node.as<ops::LayerNorm>() || node.as<ops::Attention>() || node.as<ops::Transpose>();
  const auto maps = is_safe ? axis_maps(graph, y.node) : std::nullopt;
  if (!maps) return std::nullopt;
  Outlets operands = node.inputs;
  for (size_t slot = 0; slot < operands.size(); ++slot) {
    const AxisMap& map = (*maps)[slot];
    const auto axis = int(std::ranges::find(map, frame.axis) - map.begin());
    const Fact& operand = graph.fact(operands[slot]);
    if (axis == std::ssize(map) || operand.dim(axis) == 1) continue;
    if (!is_settled(operand) || !same_size(operand.dim(axis), graph.fact(y).dim(frame.axis))) return std::nullopt;
    operands[slot] = take(patch, operands[slot], axis, frame.index);
  }
  return operands == node.inputs ? std::nullopt : std::optional(patch.add(node.op, operands));
}

// frame(f(a, b)) = f(frame(a), frame(b)), where nothing reads the other frames
std::optional<Patch> hoist_slice(Match& match) {
  constexpr size_t kMaxReaders = 4;
  const Graph& graph = match.graph;
  const std::optional<Frame> frame = frame_taken_by(graph, match.id);
  if (!frame) return std::nullopt;
  const Outlet x = match.input(0);
  // A residual connection has brought the same frame here by another way.
  const std::vector<NodeId>& readers = graph.output(x).readers;
  const auto takes_it = [&](NodeId reader) { return frame_taken_by(graph, reader) == frame; };
  if (graph.output(x).fetches > 0 || readers.size() > kMaxReaders || !std::ranges::all_of(readers, takes_it))
    return std::nullopt;
  Patch patch(graph);
  const auto hoist = is_settled_view(graph, graph.node(x)) ? frame_before_view : frame_before_op;
  const std::optional<Outlet> taken = hoist(patch, graph, x, *frame);
  if (!taken) return std::nullopt;
  for (const NodeId reader : readers) {
    const Dims& shape = *graph.fact({reader}).shape;
    patch.replace({reader}, patch.fact(*taken).shape == shape ? *taken : ops::reshape(patch, *taken, shape));
  }
  return patch;
}

}  // namespace

Pass slice_hoisting() { return {"hoist-slices", {{"hoist-slice", hoist_slice}}}; }

}  // namespace tract
