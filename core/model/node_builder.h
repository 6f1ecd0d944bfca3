#pragma once

#include "core/graph/graph.h"

namespace tract {

/// Adds the core ops that one node of a file becomes. It leaves their facts to the analysis: only those of constants
/// are known.
class NodeBuilder : public Builder {
 public:
  NodeBuilder(Graph& graph, std::shared_ptr<const Origin> origin) : origin(std::move(origin)), graph_(graph) {}

  Outlets add_all(OpPtr op, Outlets operands) override;
  const Fact& fact(Outlet outlet) const override { return graph_.fact(outlet); }
  /// Valid until a node is added.
  const Node& producer(Outlet outlet) const { return graph_.node(outlet); }

  const std::shared_ptr<const Origin> origin;

 private:
  Graph& graph_;
};

}  // namespace tract
