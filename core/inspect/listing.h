#pragma once

#include <functional>

#include "core/inspect/legend.h"
#include "core/model/model.h"

namespace tract {

/// A graph as it is shown: a row per node, each after those that it reads, with a branch's rows together.
struct Listing {
  static constexpr uint32_t kNoRow = -1;

  struct Edge {
    /// Of the tensor.
    std::string name;
    Outlet outlet;
    /// Missing for a tensor that no row gives, such as one that comes round a loop.
    uint32_t row = kNoRow;
  };

  enum class Role { Input, Constant, Operation };

  struct Row {
    NodeRole file_role() const { return definition ? definition->role : NodeRole::Operation; }

    std::string name, op;
    Role role = Role::Operation;
    std::vector<Edge> inputs;
    std::vector<std::string> control_inputs;
    Outlets outputs;
    /// How many of the outputs are more than by-products that nothing reads.
    size_t results = 0;
    /// The nodes of the graph that do its work.
    std::vector<NodeId> nodes;
    /// Null for a node that the file does not have.
    const FileNode* definition = nullptr;
    /// Whether it depends on an input or on state.
    bool varies = false;
    bool is_output = false;
    /// Set if tract cannot run it: empty for an unknown op, and otherwise the reason.
    std::optional<std::string> unsupported;
    /// Why its rules fail.
    std::string conflict;
    /// The graphs that it holds.
    std::vector<Listing> bodies;
  };

  /// The graph must outlive the listing, and stay as it is.
  const Graph* graph = nullptr;
  /// Null unless the rows are the file's own nodes.
  std::shared_ptr<const ModelFile> file;
  std::vector<Row> rows;
  /// For each node of the graph.
  std::vector<uint32_t> row_of;
  /// Of a body: what it is to its op, such as "then", and how often it runs each time that the op does.
  std::string title;
  Dim iterations;
  /// Keeps a body alive.
  std::shared_ptr<const Graph> owner;
  /// Its bodies share it.
  std::shared_ptr<const Legend> legend;

  const Fact& fact(Outlet outlet) const { return graph->fact(outlet); }
  /// The fact as it is shown, with the legend's symbols.
  Fact shown(Outlet outlet) const { return legend->shown(fact(outlet)); }
  /// Of a body: "then", "body, 100 times".
  std::string heading() const;
  /// Whether the edge comes from a constant, which is shown in its reader's row.
  bool is_constant(const Edge& edge) const { return edge.row != kNoRow && rows[edge.row].role == Role::Constant; }
  std::vector<ShownAttribute> attributes(const Row& row) const;
  /// The name by which the user knows a tensor.
  std::string name_of(Outlet outlet) const;
};

/// The user's own nodes, for a model on which no pass has run.
Listing list_user_nodes(const Model& model);

/// The nodes just as they are.
Listing list_core_nodes(const Graph& graph);

/// Visits every row, and those of its bodies after it.
void for_each_row(const Listing& listing, const std::function<void(const Listing&, const Listing::Row&)>& visit);

/// "3", "[1,N,-1]": the value of a tensor, if it is known and has no more than `limit` elements. Otherwise empty.
std::string short_value(const Fact& fact, int64_t limit = 8);

}  // namespace tract
