#pragma once

#include "core/model/cut.h"
#include "tf/graph/scope.h"

namespace tract::tf {

/// Imports what the fetches need. The feeds become the graph's inputs.
ImportedGraph import_graph(const GraphIndex& index, const std::vector<Feed>& feeds, const std::vector<Fetch>& fetches,
                           Scope& scope);

/// A function as the body of the node named `holder`, with no facts yet. One that is recursive is an Error.
/// One that holds functions itself is imported once, so its nodes are named after its first holder. That is not so
/// while bodies are labelled, if `position` says which of the holder's bodies it is.
std::shared_ptr<const Graph> import_function(const std::string& name, const std::string& holder, Scope& scope,
                                             std::optional<size_t> position = {});

}  // namespace tract::tf
