#pragma once

#include "core/graph/graph.h"

namespace tract {

/// The graph as another correct implementation might round it: each op that rounds, inside bodies too, changes the
/// last bits of its results, and a sum those of its terms as well. What moves or selects elements stays exact, and so
/// do whole numbers. `trial` chooses the changes. Plan it with no passes, and not plainly.
Graph with_jitter(const Graph& graph, int trial);

}  // namespace tract
