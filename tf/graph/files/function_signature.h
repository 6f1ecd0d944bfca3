#pragma once

#include "tf/graph/files/meta_graph.h"

namespace tract::tf {

/// For a SavedModel with no signature, or one whose function is asked for: adds nodes that call the function, and makes
/// them the only signature. Fills in the file's functions. The graph must not be indexed yet.
void add_function_signature(pb::MetaGraphDef& meta, const ReadOptions& options, GraphFile& file);

}  // namespace tract::tf
