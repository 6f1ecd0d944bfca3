#pragma once

#include "tf/graph/graph_file.h"

namespace tract::tf {

/// Training flags, dropout and batch norm on the batch's own statistics, in a model on which no pass has run.
/// If the outputs are the default ones, also an optimiser, since they are then losses and metrics.
std::vector<Leftover> find_leftovers(const GraphFile& file, const ImportedGraph& model, bool has_default_outputs);

}  // namespace tract::tf
