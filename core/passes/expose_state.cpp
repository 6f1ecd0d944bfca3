#include "core/passes/expose_state.h"

#include <map>

#include "core/graph/bodies.h"
#include "core/graph/patch.h"
#include "core/ops/array/view.h"
#include "core/ops/state/variable.h"

namespace tract {
namespace {

bool uses_variable(const Node& node) { return node.as<ops::ReadVariable>() || node.as<ops::WriteVariable>(); }

void refuse_variables_in_bodies(const Node& holder) {
  for (const auto& body : nested_bodies(*holder.op)) {
    for (const NodeId id : body->order()) {
      const Node& node = body->node(id);
      if (!uses_variable(node)) continue;
      Error error("a variable that the model assigns is used inside a branch or a loop, so it cannot be frozen");
      error.hint = "run the model as it is, or remove the branch with --fix";
      node.blame(error);
      throw error;
    }
  }
}

Outlet add_state_input(Graph& graph, const ops::Variable& variable) {
  if (!variable.initial) throw Error(variable.problem);
  GraphBuilder b(graph);
  b.name = variable.name + "/saved";
  const Outlet saved = b.constant(variable.initial);
  b.name = variable.name;
  return b.add(make_op<ops::OptionalInput>(variable.fact), {saved});
}

}  // namespace

bool expose_state(Graph& graph) {
  std::map<std::string, Outlet> current;
  std::vector<NodeId> writes;
  for (const NodeId id : graph.order()) {
    refuse_variables_in_bodies(graph.node(id));
    if (!uses_variable(graph.node(id))) continue;
    const Outlets inputs = graph.node(id).inputs;
    const ops::Variable* variable = ops::Variable::behind(graph.fact(inputs[0]));
    if (!variable) continue;
    if (graph.node(id).as<ops::WriteVariable>()) {
      current[variable->name] = inputs[1];
      writes.push_back(id);
      continue;
    }
    if (!current.contains(variable->name)) current[variable->name] = add_state_input(graph, *variable);
    graph.set_input(id, 0, current[variable->name]);
    graph.set_op(id, make_op<ops::Identity>());
  }
  for (const auto& [name, value] : current) graph.add_output(name + "/next", value);
  Patch patch(graph);
  for (const NodeId id : writes) patch.remove(id);
  std::move(patch).apply(graph);
  return !current.empty();
}

}  // namespace tract
