#pragma once

#include <set>

#include "core/graph/kernel.h"
#include "core/ops/state/variable.h"
#include "tf/graph/import_graph.h"
#include "tf/graph/importer.h"
#include "tf/graph/resource_walk.h"

namespace tract::tf {

/// The variables and tables of one cut of a model, with the values that its checkpoint and init op give them.
class Resources {
 public:
  /// `needed` marks the nodes of the main graph that will run. A checkpoint that cannot be read is an Error.
  Resources(const GraphFile& file, const std::vector<bool>& needed);

  /// A scalar that points to an `ops::Variable`. `declared` is what the node says of its value.
  Tensor handle(const Import& maker, const Fact& declared);
  /// The first node that asked for that resource's handle.
  const pb::NodeDef& maker(const std::string& name) const { return *makers_.at(name); }
  bool has_assigned() const { return !assigned_.empty(); }

 private:
  Resources(const GraphFile& file, const std::vector<bool>& needed, bool may_initialise);
  void restore(const std::set<std::string>& names);
  void initialise();
  /// Runs these nodes, and keeps what they assign. Gives the error if they fail.
  std::optional<std::string> run_initialisers(const std::vector<uint32_t>& nodes);

  const GraphFile& file_;
  const ResourceNames names_;
  std::set<std::string> assigned_;
  FrozenState values_;
  /// The keys and values of tables, as the checkpoint has them.
  std::map<std::string, std::pair<Tensor, Tensor>> saved_tables_;
  /// Why the resources that have no value have none.
  std::string problem_;
  /// The same, for each whose own initialiser fails.
  std::map<std::string, std::string> faults_;
  std::map<std::string, Tensor> handles_;
  std::map<std::string, const pb::NodeDef*> makers_;
};

// For importers. A table is a variable whose value is a scalar Variant.

/// The handle of the resource that this node makes.
Outlet resource_handle(Import& node, const Fact& declared);
/// Null unless the handle is known here.
const ops::Variable* resource_behind(const Import& node, Outlet handle);
/// A constant, if the resource is known here and never assigned.
Outlet read_resource(Import& node, Outlet handle, Type type, bool as_reference = false);
void write_resource(Import& node, Outlet handle, Outlet value);

}  // namespace tract::tf
