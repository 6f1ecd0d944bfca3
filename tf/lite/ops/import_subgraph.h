#pragma once

#include "core/model/cut.h"
#include "tf/lite/ops/operator.h"

namespace tract::lite {

ImportedGraph import_cut(const Subgraph& subgraph, const Cut& cut);

/// A whole subgraph, as a body of `holder`.
Graph import_body(Operator& holder, int64_t subgraph);

/// A whole subgraph, as part of the work of `holder`. A node that tract cannot run is an Error.
Outlets inline_subgraph(Operator& holder, int64_t subgraph, const Outlets& arguments);

}  // namespace tract::lite
