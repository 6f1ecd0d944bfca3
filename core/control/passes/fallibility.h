#pragma once

#include "core/graph/graph.h"

// What a node may do where the model would not have run it. Its facts must be solved, forwards.
namespace tract::ops {

/// Whether its input shapes are sure to fit, whatever sizes the symbols take.
bool shapes_always_fit(const Graph& graph, const Node& node);

/// Whether no sizes and no values can make it fail. False for any op that is not known to be harmless.
bool cannot_fail(const Graph& graph, const Node& node);

}  // namespace tract::ops
