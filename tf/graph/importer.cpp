#include "tf/graph/importer.h"

#include "core/base/text.h"
#include "core/ops/state/variable.h"
#include "tf/graph/ops/families.h"
#include "tf/graph/scope.h"

namespace tract::tf {
namespace {

// A reference variable is read when its reader runs, which may be after an assignment.
Outlets with_references_read(Graph& graph, const std::shared_ptr<const Origin>& reader, Outlets inputs) {
  for (Outlet& input : inputs) {
    const Node& source = graph.node(input);
    if (const auto* read = source.as<ops::ReadVariable>(); read && read->is_reference) {
      input = {graph.add_node(reader->name, source.op, source.inputs, {reader})};
    }
  }
  return inputs;
}

}  // namespace

Import::Import(Scope& scope, Graph& graph, const pb::NodeDef& node, std::shared_ptr<const Origin> origin,
               Outlets inputs)
    : NodeBuilder(graph, std::move(origin)),
      scope(scope),
      node(node),
      attrs(node, scope.file.bytes),
      inputs(with_references_read(graph, this->origin, std::move(inputs))) {}

Outlet Import::input(size_t slot) const {
  if (slot >= inputs.size()) fail("it has {} and needs more", counted(int64_t(inputs.size()), "input"));
  return inputs[slot];
}

Outlets Import::emit(OpPtr op) {
  scope.verbatim.emplace(op.get(), Verbatim{op, &node});
  return add_as_is(std::move(op));
}

Registry::Entry& Registry::add(std::string_view op, int inputs, Importer import) {
  return entries_[op] = {inputs, std::move(import)};
}

Registry::Entry& Registry::add(std::string_view op, int inputs, OpPtr shared) {
  return add(op, inputs, [shared = std::move(shared)](Import& node) { return node.add_as_is(shared); });
}

const Registry::Entry* Registry::find(std::string_view op) const {
  const auto found = entries_.find(op);
  return found == entries_.end() ? nullptr : &found->second;
}

std::map<std::string_view, Registry::Entry> Registry::entries() const { return {entries_.begin(), entries_.end()}; }

Registry& registry() {
  // Never destroyed, since freeing it would only slow the exit down.
  static Registry* const all = [] {
    auto* registry = new Registry;
    register_all_families(*registry);
    return registry;
  }();
  return *all;
}

}  // namespace tract::tf
