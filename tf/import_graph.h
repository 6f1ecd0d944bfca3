#pragma once

#include "core/graph/graph.h"
#include "tf/scope.h"

namespace tract::tf {

struct Feed {
  std::string name;
  TensorId id;
  Fact fact;
};

struct Fetch {
  /// Empty for a node that only has to run.
  std::string name;
  TensorId id;
  /// Every result of the node, under its own name.
  bool whole_node = false;
};

/// A node of the file, and the outlets that it became.
struct UserNode {
  const GraphIndex::Entry* entry;
  Outlets outputs;
  /// How many of the outputs are results, and not by-products such as batch statistics.
  size_t results;
};

struct ImportedGraph {
  /// Not compact, so that the outlets in `nodes` hold until a pass runs.
  Graph graph;
  /// Those that the outputs need, in running order.
  std::vector<UserNode> nodes;
};

/// Whether each node is needed to compute `roots`, when `fed` tensors are given.
std::vector<bool> needed_nodes(const GraphIndex& index, const std::vector<Feed>& fed, const std::vector<Fetch>& roots);

/// Imports what the fetches need. The feeds become the graph's inputs.
ImportedGraph import_graph(const GraphIndex& index, const std::vector<Feed>& feeds, const std::vector<Fetch>& fetches,
                           Scope& scope);

/// A function as the body of the node named `holder`, with no facts yet. One that is recursive is an Error.
/// One that holds functions itself is imported once, so its nodes are named after its first holder.
std::shared_ptr<const Graph> import_function(const std::string& name, const std::string& holder, Scope& scope);

}  // namespace tract::tf
