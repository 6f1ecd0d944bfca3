#pragma once

#include "core/graph/graph.h"

namespace tract {

/// The graph as another correct implementation might round it: each op whose rounding is open, inside bodies too,
/// changes the last bits of its results, and a sum those of its terms as well. A lone addition, product or quotient
/// has only one right result, and whole numbers stay exact. `trial` chooses the changes. Plan it with no passes, and
/// not plainly.
Graph with_jitter(const Graph& graph, int trial);

}  // namespace tract
