#pragma once

#include "core/graph/graph.h"

namespace tract {

/// A change to a graph, built beside it: new nodes, whose facts are inferred at once, and the outlets that they
/// replace. Applying it moves names, labels and origins, and removes what is no longer read.
class Patch : public Builder {
 public:
  explicit Patch(const Graph& graph);
  Patch(Patch&&) noexcept;
  Patch& operator=(Patch&&) noexcept;
  ~Patch() override;

  /// Inputs are outlets of the graph or of this patch. A reference from `fact` lasts until the next node is added.
  Outlets add_all(OpPtr op, Outlets inputs) override;
  const Fact& fact(Outlet outlet) const override;

  /// Copies another graph's nodes in, with their names, labels and origins, and gives its outputs.
  Outlets inline_graph(const Graph& body, const Outlets& inputs);

  /// `by` has the value of `old`, and takes over its readers, except those that this patch adds.
  void replace(Outlet old, Outlet by);
  /// Removes a node even if it is an effect; all its outputs that are read must be replaced. The impure nodes that
  /// this patch adds take its place in the sequence.
  void remove(NodeId id);

  /// Gives the nodes around the change, which are worth another look.
  std::vector<NodeId> apply(Graph& graph) &&;

 private:
  class Application;

  const Graph* graph_;
  std::vector<Node> nodes_;
  std::vector<std::pair<Outlet, Outlet>> replacements_;
  std::vector<NodeId> removals_;
};

}  // namespace tract
