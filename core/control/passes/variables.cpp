// A region op that uses a variable becomes a read, the same op on the value, and a write.
#include <algorithm>
#include <map>

#include "core/control/loop.h"
#include "core/control/passes/body_builder.h"
#include "core/control/passes/rewrites.h"
#include "core/control/scan.h"
#include "core/graph/bodies.h"
#include "core/ops/state/variable.h"

namespace tract::ops {
namespace {

bool is_access(const Node& node) { return node.as<ReadVariable>() || node.as<WriteVariable>(); }

// The handle of each access, or no tensor for one that is not known or lies deeper.
Tensors accessed_handles(const Op& op) {
  Tensors handles;
  const auto has_access = [](const auto& body) {
    return std::ranges::any_of(body->order(), [&](NodeId id) { return is_access(body->node(id)); });
  };
  for (const auto& body : op.bodies()) {
    for (const NodeId id : body->order()) {
      const Node& node = body->node(id);
      if (is_access(node)) handles.push_back(body->fact(node.inputs[0]).value);
      if (std::ranges::any_of(nested_bodies(*node.op), has_access)) handles.emplace_back();
    }
  }
  return handles;
}

bool writes(const Graph& body, const Tensor& handle) {
  return std::ranges::any_of(body.order(), [&](NodeId id) {
    return body.node(id).as<WriteVariable>() && body.fact(body.node(id).inputs[0]).value == handle;
  });
}

// Gives the variable's last value.
Outlet thread_through(Graph& body, const Tensor& handle, Outlet value) {
  Patch patch(body);
  std::map<Outlet, Outlet> reads;
  for (const NodeId id : body.order()) {
    const Node& node = body.node(id);
    if (!is_access(node) || body.fact(node.inputs[0]).value != handle) continue;
    if (node.as<ReadVariable>()) {
      patch.replace({id, 0}, reads[{id, 0}] = value);
    } else {
      value = reads.contains(node.inputs[1]) ? reads[node.inputs[1]] : node.inputs[1];
      patch.remove(id);
    }
  }
  // As an output, it outlives the writes.
  body.add_output({}, value);
  std::move(patch).apply(body);
  std::vector<NamedOutlet> kept = body.outputs();
  kept.pop_back();
  body.set_outputs(std::move(kept));
  return value;
}

}  // namespace

// read(a variable that nothing assigns) = its value. In a body, that shows only once the handle has arrived.
std::optional<Patch> read_constant_variable(Match& match) {
  if (!match.node.as<ReadVariable>()) return std::nullopt;
  const Variable* variable = Variable::behind(match.fact(match.input(0)));
  if (!variable || variable->is_assigned || !variable->initial) return std::nullopt;
  Patch patch(match.graph);
  return match.replace(patch, patch.constant(variable->initial));
}

// Bodies then are pure, so loops over state can become scans, and whoever looks for variables finds them at the top.
std::optional<Patch> expose_variable(Match& match) {
  const RegionOp* region = region_with_bodies(match.node);
  if (!region || region->purity() == Purity::Pure || match.node.as<Scan>()) return std::nullopt;
  const Tensors handles = accessed_handles(*region);
  if (handles.empty()) return std::nullopt;
  if (std::ranges::count(handles, Tensor()) > 0) return match.decline("it uses a variable that is not known yet");
  const Tensor& handle = handles[0];
  const Variable* variable = Variable::behind(Fact::constant(handle));
  if (!variable || !variable->initial) return match.decline("a variable has no value to start from");
  if (!variable->is_assigned) return std::nullopt;  // it becomes a constant where it is
  const bool is_loop = match.node.as<While>() != nullptr;
  if (is_loop && writes(region->body(While::kCondition), handle))
    return match.decline("its condition assigns a variable");
  const bool is_written =
      std::ranges::any_of(region->bodies(), [&](const auto& body) { return writes(*body, handle); });

  BodyBuilder draft(match);
  const Outlet outer = draft.patch.constant(handle);
  const Outlet first = draft.patch.add(make_op<ReadVariable>(variable->initial.type(), Purity::Varying), {outer});
  const Outlets values = draft.add_argument(
      variable->name, first, is_loop && is_written ? BodyBuilder::Role::Carried : BodyBuilder::Role::Invariant);
  for (size_t i = 0; i < values.size(); ++i) {
    const Outlet last = thread_through(draft.bodies[i], handle, values[i]);
    if (is_written && gives_results(match.node, i)) draft.bodies[i].add_output(variable->name, last);
  }
  const Outlets outputs = draft.add_op();
  if (is_written) draft.patch.add_all(make_op<WriteVariable>(), {outer, outputs.back()});
  return std::move(draft.patch);
}

}  // namespace tract::ops
