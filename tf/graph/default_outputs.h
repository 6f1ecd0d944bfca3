#pragma once

#include "tf/graph/graph_index.h"

namespace tract::tf {

/// The nodes that nothing reads, other than inputs, constants and what is left over from saving and training.
std::vector<uint32_t> default_output_nodes(const GraphIndex& index);

}  // namespace tract::tf
