#pragma once

#include "tf/graph/files/meta_graph.h"

namespace tract::tf {

/// Lists the file's signatures and chooses one. Each of its inputs that has a default value becomes a
/// PlaceholderWithDefault in the graph, which must not be indexed yet.
void read_signatures(pb::MetaGraphDef& meta, const ReadOptions& options, GraphFile& file);

/// Finds the chosen signature's tensors, once the file has its index.
void resolve_signature(const pb::MetaGraphDef& meta, GraphFile& file);

}  // namespace tract::tf
