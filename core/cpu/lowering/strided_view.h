#pragma once

#include <optional>

#include "core/graph/graph.h"

namespace tract {

/// A tensor of fixed shape, described as a walk over the elements of another. Kernels that take strides use it to
/// read through slices, transposes and reshapes, which then need not run.
struct StridedView {
  Outlet source;
  Shape shape;
  Ints strides;
  int64_t offset = 0;
};

/// The same walk, in the same order, with another shape of as many elements; nothing if no strides can express it.
std::optional<StridedView> reshaped(const StridedView& view, const Shape& shape);

/// A tensor as itself.
StridedView dense_view(const Graph& graph, Outlet outlet);

/// A tensor of fixed shape, looking through the views that make it and through one op that only moves elements.
StridedView trace_view(const Graph& graph, Outlet outlet);

/// Whether the node is a view that cannot fail, between fixed shapes.
bool is_settled_view(const Graph& graph, const Node& node);

/// The node that makes `outlet`, looking through views, if nothing else reads it and its inputs are f32 of fixed shape.
const Node* sole_producer(const Graph& graph, Outlet outlet);

}  // namespace tract
