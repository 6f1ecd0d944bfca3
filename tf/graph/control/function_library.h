#pragma once

#include <mutex>

#include "core/base/error.h"
#include "tf/graph/graph_index.h"

namespace tract::tf {

/// A graph's functions. Each is indexed when it is first asked for, so that a fault in an unused one does no harm.
class FunctionLibrary {
 public:
  explicit FunctionLibrary(const pb::GraphDef& graph);
  ~FunctionLibrary();

  bool has(std::string_view name) const { return functions_.contains(name); }
  /// Null if there is none of that name.
  const pb::FunctionDef* definition(std::string_view name) const;
  /// A function that is missing, malformed or recursive is an Error. So is one that is too large once its calls are
  /// inlined.
  const GraphIndex& index(std::string_view name) const;
  /// The function that a node calls, or null if it is no call.
  const GraphIndex* callee(const GraphIndex::Entry& node) const;

  /// Where the output that functions know by this name starts among the node's ports.
  std::optional<size_t> first_port(const pb::NodeDef& node, std::string_view output) const;
  /// Refuses once copies of functions take too much memory, as those with very long names or many edges would.
  void count_inlining(const GraphIndex::Entry& call, const GraphIndex& function) const;

 private:
  struct Function {
    const pb::FunctionDef* definition = nullptr;
    std::unique_ptr<GraphIndex> index;
    std::optional<Error> fault;
    /// Its nodes, with a copy of another function for each call of one.
    std::optional<double> expanded_size;
    bool is_open = false;
  };

  /// Gives how many nodes inlining this call will copy, and adds that to the total.
  double count_copies(const pb::NodeDef& user, int depth) const;
  double expanded_size(Function& function, int depth) const;

  mutable std::recursive_mutex mutex_;
  mutable std::unordered_map<std::string_view, Function> functions_;
  mutable int depth_ = 0;
  mutable double copied_nodes_ = 0;
  mutable size_t inlined_bytes_ = 0;
};

}  // namespace tract::tf
