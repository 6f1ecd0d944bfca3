#pragma once

#include "core/graph/graph.h"

namespace tract::test {

/// A small f32 graph that is likely to meet rewrites and fast paths, with hard inputs for a few runs.
struct RandomGraph {
  /// The same seed gives the same graph everywhere.
  explicit RandomGraph(uint64_t seed);

  Graph graph;
  std::vector<Tensors> runs;
  int threads = 1;
};

}  // namespace tract::test
