#pragma once

#include "core/graph/graph.h"

namespace tract::ops {

/// A loop that has no lists keeps its results in a tensor, and overwrites one row of it in each iteration.
struct RowWrite {
  /// An integer scalar.
  Outlet index;
  /// Its first axis has size 1.
  Outlet row;
};

/// If `after` is `before` with one row replaced, and nothing else in the graph reads either.
std::optional<RowWrite> find_row_write(const Graph& graph, Outlet before, Outlet after);

}  // namespace tract::ops
