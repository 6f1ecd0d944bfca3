#pragma once

#include "core/graph/graph.h"

// Ops may share a body, so a walk that follows every op into its bodies can take exponential time.
namespace tract {

/// The op's bodies and those inside them, each once.
Bodies nested_bodies(const Op& op);

/// Whether some op of the graph has bodies.
bool has_bodies(const Graph& graph);

/// Whether they have the same nodes in the same order, with equal names and facts. Inner bodies must be shared.
bool same_graphs(const Graph& a, const Graph& b);

}  // namespace tract
