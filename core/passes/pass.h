#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "core/graph/patch.h"

namespace tract {

/// What the passes did, for reports.
struct PassLog {
  struct Entry {
    std::string pass, rewrite, node;
    /// Why a near match was declined; empty if the rewrite fired.
    std::string declined;
  };
  std::vector<Entry> entries;
};

/// The node that a rewrite is tried on.
class Match {
 public:
  Match(const Graph& graph, NodeId id) : graph(graph), id(id), node(graph.node(id)) {}

  Outlet input(size_t slot) const { return node.inputs[slot]; }
  Outlet output(uint32_t port = 0) const { return {id, port}; }
  const Fact& fact(Outlet outlet) const { return graph.fact(outlet); }
  /// The op that makes `outlet`, or null if it is of another class.
  template <class T>
  const T* producer(Outlet outlet) const {
    return graph.node(outlet).as<T>();
  }

  /// Completes a patch in which `by` replaces this node's first output.
  std::optional<Patch> replace(Patch& patch, Outlet by) const;
  /// A patch that only replaces it by an outlet of the graph.
  std::optional<Patch> replace(Outlet by) const;
  /// `return match.decline("the filter is not constant");`
  std::nullopt_t decline(std::string_view reason);

  const Graph& graph;
  const NodeId id;
  const Node& node;
  std::string declined;
};

struct Rewrite {
  std::string_view name;
  /// Changes nothing itself.
  std::optional<Patch> (*apply)(Match& match);
};

/// Rewrites that are tried on every node, in order, until none fires.
struct Pass {
  std::string name;
  std::vector<Rewrite> rewrites;
  /// For work that needs the whole graph, such as merging common subexpressions. Runs after the rewrites, and gives the
  /// number of changes.
  std::function<size_t(Graph& graph)> sweep;
};

/// Runs the passes in turn until none changes anything, on bodies too, and compacts the graph. Facts must be solved.
void run_passes(Graph& graph, const std::vector<Pass>& passes, PassLog* log = nullptr);

/// The passes that a model of any format goes through.
struct Pipeline {
  /// To the portable normal form.
  std::vector<Pass> declutter;
  /// Completes that form by folding scales into copies of the weights. Left out on the way to code generation,
  /// which applies them while it packs.
  std::vector<Pass> fold_weights;
  /// Fusion and lowering for this CPU, each pass once. A plan runs them when it has fixed the shapes.
  std::vector<Pass> codegen;
};

std::vector<Pass> weight_folding_passes();

/// Replaces nodes whose outputs are known, or can be computed now, by constants.
Rewrite constant_folding();

}  // namespace tract
