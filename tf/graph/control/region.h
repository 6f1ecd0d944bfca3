#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "core/base/function_ref.h"
#include "tf/graph/control/contexts.h"
#include "tf/graph/import_graph.h"
#include "tf/graph/importer.h"

namespace tract::tf {

/// The part of one graph or function that the fetches need. All its regions share it.
struct Subgraph {
  Subgraph(const GraphIndex& index, const std::vector<Feed>& feeds, const std::vector<Fetch>& fetches, Scope& scope,
           std::string prefix, std::optional<uint32_t> first_node);

  /// Calls `visit` with each node that has to run before this one, back edges included.
  void for_each_producer(uint32_t node, FunctionRef<void(uint32_t)> visit) const;
  /// The node's name in messages and reports.
  std::string name_of(uint32_t node) const;
  /// How many of a node's ports are read or fetched.
  uint32_t ports_used(uint32_t node) const;
  /// Whether a value of the node is fetched, or read by a needed node. Otherwise only control edges ask for it.
  bool is_read(uint32_t node) const { return is_read_[node]; }

  const GraphIndex& index;
  Scope& scope;
  /// Goes before the names of a function's nodes. Empty for the model's own graph.
  const std::string prefix;
  /// What the file's index adds to the numbers of these nodes. Missing if bodies get no labels.
  const std::optional<uint32_t> first_node;
  const std::set<TensorId> fed;
  const std::vector<bool> needed;
  const Contexts contexts;

 private:
  std::map<uint32_t, uint32_t> ports_fetched_;
  std::vector<bool> is_read_;
};

/// Imports one region into a core graph: the outermost one, or a body of a conditional or a loop that was written with
/// Switch and Merge. A region has the nodes that are live under its conditions but not under those of the outer one.
class RegionImporter {
 public:
  /// The outermost, whose graph has a Source for each fed tensor.
  RegionImporter(const Subgraph& subgraph, const std::vector<Feed>& feeds);

  /// Imports what this region has to compute for these nodes, which may lie in regions inside it.
  void import(const std::vector<uint32_t>& roots);
  /// The outlet of an imported tensor. If it is live only in a branch, a run that takes the other branch fails.
  Outlet fetch(TensorId tensor);
  /// Null for a node that was not imported here.
  const Outlets* outputs_of(uint32_t node) const;

  /// In a body, `nodes` stays empty.
  ImportedGraph result;

 private:
  enum class Place { Outside, Here, Inside };
  /// The tensors of the outer region that the bodies of one op read.
  using Captures = std::set<Outlet>;
  /// One value out of several tensors, of which just one lives.
  struct Choice {
    /// With their positions among a Merge's inputs.
    std::vector<std::pair<TensorId, int>> candidates;
    bool gives_position = false;
  };
  class Schedule;

  RegionImporter(RegionImporter& outer, Context context, Captures& captures);

  // region.cpp
  bool holds(const Context& context) const;
  Place place_of(uint32_t node) const;
  bool is_decided_switch(uint32_t node) const;
  Outlet outlet_of(TensorId tensor);
  Outlet capture(Outlet outer);
  void add_body_label(Outlet outlet, TensorId tensor);
  void import_node(uint32_t id);
  /// A `fault` makes it an opaque node, with that reason.
  void import_node(uint32_t id, Outlets inputs, const std::string& fault = {});

  // import_order.cpp
  /// Each entry is one node, or the Merge or Exit nodes that become one op.
  std::vector<std::vector<uint32_t>> import_order(const std::vector<uint32_t>& roots) const;

  // recovery.cpp
  void import_joins(const std::vector<uint32_t>& joins);
  /// `awaited` are nodes that have to run wherever they live.
  Outlets choose(const std::vector<Choice>& choices, std::vector<uint32_t> awaited,
                 const std::shared_ptr<const Origin>& origin);
  /// Takes the nodes that depend on its predicate out of `awaited`.
  Outlets add_branch(const std::vector<Choice>& choices, std::vector<uint32_t>& awaited,
                     const std::shared_ptr<const Origin>& origin);
  Outlets add_while(const std::vector<uint32_t>& exits);
  /// Gives a body its outputs, and adds what they need to the captures.
  void close_body(const Outlets& outputs);
  /// Call it once all the op's bodies are closed. The captures are added to the body's inputs.
  Graph take_body() &&;

  const Subgraph& subgraph_;
  RegionImporter* const outer_ = nullptr;
  const Context context_;
  Captures* const captures_ = nullptr;
  std::unordered_map<uint32_t, Outlets> outputs_;
  std::map<TensorId, Outlet> fed_;
  /// By the outer region's outlet.
  std::map<Outlet, Outlet> captured_;
};

}  // namespace tract::tf
