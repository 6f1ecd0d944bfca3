#pragma once

#include <map>

#include "tf/graph/graph_index.h"

namespace tract::tf {

/// The name of a function's node under the holder that `prefix` names, which ends in a slash. TensorFlow often starts
/// the node's own name with that of the holder, and that part is not repeated.
std::string name_in_body(std::string_view prefix, std::string_view name);

/// The nodes in the functions of a graph's If, Case and While nodes, once for each use of a function. They are there to
/// be named, and are numbered after the graph's own. Functions past limits on size and sharing are left out.
class BodyNodes {
 public:
  struct Node {
    GraphIndex::Entry entry;
    /// Which of its holder's functions has it, in the order of the core op's bodies, and its name there.
    size_t body;
    std::string_view own_name;
  };

  explicit BodyNodes(const GraphIndex& graph);

  size_t size() const { return nodes_.size(); }
  const Node& operator[](uint32_t node) const { return nodes_[node - graph_.size()]; }
  std::optional<uint32_t> find(std::string_view name) const;
  /// The number of the first node of that function. The others follow in the order of the function's index.
  std::optional<uint32_t> first_of(uint32_t holder, size_t body) const;

 private:
  void add_functions(uint32_t holder, const GraphIndex::Entry& entry);

  const GraphIndex& graph_;
  std::deque<Node> nodes_;
  std::deque<std::string> names_;
  std::unordered_map<std::string_view, uint32_t> by_name_;
  std::map<std::pair<uint32_t, size_t>, uint32_t> firsts_;
  std::map<const GraphIndex*, int> nested_uses_;
  size_t bytes_ = 0;
};

/// `FileGraph::enclosing_result`.
std::optional<TensorId> result_around(const GraphIndex& graph, TensorId tensor);

}  // namespace tract::tf
