#include <algorithm>

#include "core/cpu/lowering/lowering.h"
#include "core/ops/state/variable.h"

namespace tract {
namespace {

// Whether the variable still has the value that `read` got when `write` runs.
bool is_untouched_between(const Graph& graph, NodeId read, NodeId write, const ops::Variable* variable) {
  constexpr ptrdiff_t kMaxDistance = 64;
  const std::vector<NodeId>& sequence = graph.sequence();
  const auto first = std::ranges::find(sequence, read);
  const auto end = first + std::min(kMaxDistance, sequence.end() - first), last = std::find(first, end, write);
  return last != end && std::none_of(first, last, [&](NodeId id) {
           const Node& node = graph.node(id);
           if (!node.op || node.op->purity() != Purity::Effect) return false;
           if (!dynamic_cast<const ops::WriteVariable*>(node.op.get())) return !node.op->has_eval();
           const ops::Variable* written = ops::Variable::behind(graph.fact(node.inputs[0]));
           return !written || written->name == variable->name;
         });
}

// write(v, update(read(v), ...)) = update_variable(v, ...)
std::optional<Patch> update_variable(Match& match) {
  if (!match.node.as<ops::WriteVariable>()) return std::nullopt;
  const Graph& graph = match.graph;
  const Node& update = graph.node(match.input(1));
  if (!update.op->updates_first_input()) return std::nullopt;
  const Node& read = graph.node(update.inputs[0]);
  const ops::Variable* variable = ops::Variable::behind(match.fact(match.input(0)));
  if (!variable || !read.as<ops::ReadVariable>() || ops::Variable::behind(graph.fact(read.inputs[0])) != variable)
    return std::nullopt;
  if (graph.uses(match.input(1)) != 1) return match.decline("the new value is also read directly");
  if (!is_untouched_between(graph, update.inputs[0].node, match.id, variable))
    return match.decline("the variable may be assigned in between");
  Outlets inputs = update.inputs;
  inputs[0] = match.input(0);
  Patch patch(graph);
  patch.add_all(make_op<ops::UpdateVariable>(update.op), std::move(inputs));
  patch.remove(match.id);
  return patch;
}

}  // namespace

Pass variable_updates() { return {"update-variables", {{"update-variable", update_variable}}}; }

}  // namespace tract
