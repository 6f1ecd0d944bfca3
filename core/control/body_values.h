#pragma once

#include "core/graph/graph.h"

namespace tract::ops {

/// From a graph into one body of one of its nodes.
struct BodyStep {
  NodeId holder;
  size_t body;
  auto operator<=>(const BodyStep&) const = default;
};
using BodyPath = std::vector<BodyStep>;

/// Brings out the values that the tensor with this label takes in a body of the graph, which need not be analysed.
/// Outside loops that is its one value. In a loop it is all of them, stacked along a new first axis, or the one that
/// `iteration` numbers. A run in which there is no such value fails. `name` is for messages.
/// The graph's nodes and ports keep their numbers.
Outlet fetch_from_body(Graph& graph, const std::string& label, const std::string& name,
                       std::optional<int64_t> iteration);

/// The values of the tensor `name` in a loop, as `fetch_from_body` gives them. There must be at least one.
Tensor stack_iterations(const Tensors& values, const std::string& name);

}  // namespace tract::ops
