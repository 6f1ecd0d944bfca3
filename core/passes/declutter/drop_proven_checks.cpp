#include <algorithm>

#include "core/graph/infer.h"
#include "core/ops/array/view.h"
#include "core/passes/declutter/rewrites.h"

namespace tract::declutter {
namespace {

bool proves(const Fact& known, const Fact& required) {
  if (required.value || required.elements || required.content) return false;
  if (required.type && known.type != required.type) return false;
  if (!required.shape) return true;
  const auto holds = [](const Dim& dim, const Dim& wanted) { return !wanted.is_known() || dim == wanted; };
  return known.shape && std::ranges::equal(*known.shape, *required.shape, holds);
}

}  // namespace

// The graph's own facts cannot tell, since analysis has spread what each check requires upstream. So they are
// inferred again, forwards only.
size_t drop_proven_checks(Graph& graph) {
  std::vector<NodeId> order = graph.order();
  while (!order.empty() && !graph.node(order.back()).as<ops::Ensure>()) order.pop_back();
  std::vector<Facts> proven(order.empty() ? 0 : graph.size());
  std::vector<NodeId> idle;
  for (const NodeId id : order) {
    const Node& node = graph.node(id);
    Facts inputs;
    for (const Outlet input : node.inputs) inputs.push_back(proven[input.node][input.port]);
    if (const auto* check = node.as<ops::Ensure>(); check && proves(inputs[0], check->fact)) idle.push_back(id);
    proven[id] = inputs.empty() ? graph.output_facts(id) : infer(*node.op, std::move(inputs));
  }
  for (const NodeId id : idle) {
    Patch patch(graph);
    patch.replace({id}, graph.node(id).inputs[0]);
    std::move(patch).apply(graph);
  }
  return idle.size();
}

}  // namespace tract::declutter
