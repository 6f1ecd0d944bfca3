#include "core/model/early_facts.h"

#include <map>

#include "core/graph/infer.h"
#include "core/graph/leaves.h"

namespace tract {

Facts facts_so_far(const NodeBuilder& builder, const Outlets& wanted) {
  // An import adds each node after those that it reads, so this map is in running order.
  std::map<NodeId, Facts> known;
  for (Outlets pending = wanted; !pending.empty();) {
    const Outlet next = pending.back();
    pending.pop_back();
    const Outlets& inputs = builder.producer(next).inputs;
    if (known.try_emplace(next.node).second) pending.insert(pending.end(), inputs.begin(), inputs.end());
  }
  for (auto& [id, facts] : known) {
    const Node& node = builder.producer({id});
    for (const Output& output : node.outputs) facts.push_back(output.fact);
    if (node.as<Source>()) {
      for (int axis = 0; axis < facts[0].rank().value_or(0); ++axis) {
        if (!facts[0].dim(axis).is_known()) (*facts[0].shape)[axis] = Dim::symbol(fmt::format("input_{}_{}", id, axis));
      }
      continue;
    }
    try {
      facts = infer(*node.op, node.inputs.size(),
                    [&](size_t i) -> const Fact& { return known.at(node.inputs[i].node).at(node.inputs[i].port); });
    } catch (const Error&) {
      // The analysis will report it, with its causes.
    }
  }
  Facts facts;
  for (const Outlet outlet : wanted) facts.push_back(known.at(outlet.node).at(outlet.port));
  return facts;
}

}  // namespace tract
