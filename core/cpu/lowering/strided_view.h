#pragma once

#include <optional>

#include "core/graph/graph.h"
#include "core/ops/copy.h"

// Lowering works on dims that are numbers or expressions over the inputs' symbols. A plan binds the symbols, and only
// to sizes at which no symbolic shape is empty.
namespace tract {

/// A tensor as a walk over the elements of `source`. Kernels that take strides use it to read through slices,
/// transposes and reshapes, which then need not run.
struct StridedView : ops::Walk {
  Outlet source;
};

/// Whether its type and all its dims are known.
bool is_settled(const Fact& fact);

/// The same walk, in the same order, with another shape of as many elements; nothing if no strides can express it.
std::optional<StridedView> reshaped(const StridedView& view, const Dims& shape);

/// A settled tensor as itself.
StridedView dense_view(const Graph& graph, Outlet outlet);

/// A settled tensor, looking through the views that make it and through the `WalkOp`s before them, as far as one
/// walk can.
StridedView trace_view(const Graph& graph, Outlet outlet);

/// Whether the elements along its last axis are neighbours.
bool has_dense_rows(const ops::Walk& walk);

/// Whether the node is a view between settled shapes, which no value can make fail.
bool is_settled_view(const Graph& graph, const Node& node);

/// The node that makes `outlet`, looking through views, if nothing else reads it and its inputs are settled f32.
const Node* sole_producer(const Graph& graph, Outlet outlet);

}  // namespace tract
