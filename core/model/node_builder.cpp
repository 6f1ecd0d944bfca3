#include "core/model/node_builder.h"

namespace tract {

Outlets NodeBuilder::add_all(OpPtr op, Outlets operands) {
  const NodeId id = graph_.add_node(origin->name, std::move(op), std::move(operands), {origin});
  Outlets outlets(graph_.node(id).outputs.size());
  for (uint32_t port = 0; port < outlets.size(); ++port) outlets[port] = {id, port};
  return outlets;
}

}  // namespace tract
