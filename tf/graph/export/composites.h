#pragma once

#include "core/model/model.h"
#include "tf/graph/scope.h"

namespace tract::tf {

/// Only makes the file smaller. Where one of the user's nodes became several and no rewrite has made use of that, puts
/// the node back, as an Opaque one that is added to `verbatim`. The graph is then fit only to be written.
void restore_composites(Graph& graph, const GraphFile& file, const Model& model, VerbatimNodes& verbatim);

}  // namespace tract::tf
