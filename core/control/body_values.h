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

/// Asks for the tensor with that label. Outside loops that is its one value. In a loop it is all its values, stacked
/// along a new first axis, or the one that `iteration` numbers. A run in which there is no such value fails.
struct BodyFetch {
  std::string label;
  /// For messages.
  std::string name;
  std::optional<int64_t> iteration;
};

/// Brings tensors out of the bodies of a graph, which need not be analysed. Its nodes and ports keep their numbers.
Outlets fetch_from_bodies(Graph& graph, const std::vector<BodyFetch>& fetches);

/// The values of the tensor `name` in a loop, as `fetch_from_bodies` gives them. There must be at least one.
Tensor stack_iterations(const Tensors& values, const std::string& name);

}  // namespace tract::ops
