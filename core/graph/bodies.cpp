#include "core/graph/bodies.h"

#include <algorithm>
#include <set>

#include "core/graph/leaves.h"

namespace tract {
namespace {

bool same_ops(const Op& a, const Op& b) {
  if (&a == &b) return true;
  if (typeid(a) != typeid(b)) return false;
  if (const auto* constant = op_as<Const>(&a)) return constant->value == op_as<Const>(&b)->value;
  // The attributes describe an op completely if it is pure, or if it only runs its bodies.
  const bool is_described = !a.bodies().empty() || (a.has_eval() && a.purity() == Purity::Pure);
  return is_described && a.name() == b.name() && a.attributes() == b.attributes() && a.bodies() == b.bodies();
}

bool same_nodes(const Node& a, const Node& b) {
  if (!a.op || !b.op) return a.op == b.op;
  const auto same_outputs = [](const Output& p, const Output& q) { return p.fact == q.fact && p.labels == q.labels; };
  return a.name == b.name && a.inputs == b.inputs && same_ops(*a.op, *b.op) &&
         std::ranges::equal(a.outputs, b.outputs, same_outputs);
}

}  // namespace

Bodies nested_bodies(const Op& op) {
  Bodies found;
  std::set<const Graph*> seen;
  const auto add_bodies = [&](const Op& holder) {
    for (auto& body : holder.bodies()) {
      if (seen.insert(body.get()).second) found.push_back(std::move(body));
    }
  };
  add_bodies(op);
  for (size_t next = 0; next < found.size();) {
    const Graph& body = *found[next++];
    for (const NodeId id : body.order()) add_bodies(*body.node(id).op);
  }
  return found;
}

bool has_bodies(const Graph& graph) {
  return std::ranges::any_of(graph.order(), [&](NodeId id) { return !graph.node(id).op->bodies().empty(); });
}

bool same_graphs(const Graph& a, const Graph& b) {
  if (a.size() != b.size() || a.sequence() != b.sequence()) return false;
  for (NodeId id = 0; id < a.size(); ++id) {
    if (!same_nodes(a.node(id), b.node(id))) return false;
  }
  const auto same_outlets = [](const NamedOutlet& p, const NamedOutlet& q) {
    return p.name == q.name && p.outlet == q.outlet;
  };
  return std::ranges::equal(a.inputs(), b.inputs(), same_outlets) &&
         std::ranges::equal(a.outputs(), b.outputs(), same_outlets);
}

}  // namespace tract
