#pragma once

#include "core/graph/graph.h"

// How far a model's outputs move when only the last bits of its weights do. Folding rounds those bits anew, which
// may flip an ArgMax between near ties, or show in an output that is the small difference of large numbers.
namespace tract::app {

/// The graph with each f32 weight changed by one part in a million, up or down. Trials 2k and 2k + 1 are opposites.
Graph with_shaken_weights(Graph graph, int trial);

/// `want`, with each element moved towards that of `got` as far as it goes in any of the `shaken` results.
Tensor nearest_within_spread(const Tensor& got, const Tensor& want, const Tensors& shaken);

}  // namespace tract::app
