#include "core/control/passes/body_builder.h"

#include <algorithm>

#include "core/control/frames.h"
#include "core/control/loop.h"

namespace tract::ops {
namespace {

template <class T>
std::vector<T> kept_of(const std::vector<T>& items, const std::vector<bool>& kept) {
  std::vector<T> result;
  for (size_t i = 0; i < items.size(); ++i) {
    if (kept[i]) result.push_back(items[i]);
  }
  return result;
}

}  // namespace

const RegionOp* region_with_bodies(const Node& node) {
  const RegionOp* region = as_region_op(*node.op);
  return region && !region->bodies().empty() ? region : nullptr;
}

bool gives_results(const Node& node, size_t body) { return !node.as<While>() || body == While::kBody; }

BodyBuilder::BodyBuilder(const Match& match)
    : patch(match.graph),
      match_(match),
      layout_(as_region_op(*match.node.op)->layout),
      arguments_(match.node.inputs.begin() + ptrdiff_t(layout_.selectors), match.node.inputs.end()) {
  for (const auto& body : match.node.op->bodies()) bodies.push_back(*body);
  for (uint32_t port = 0; port < match.node.outputs.size(); ++port) ports_.push_back(port);
}

Outlets BodyBuilder::add_argument(const std::string& name, Outlet outer, Role role) {
  const auto position = ptrdiff_t(role == Role::Carried   ? layout_.carried++
                                  : role == Role::Scanned ? layout_.carried + layout_.scanned++
                                                          : arguments_.size());
  arguments_.insert(arguments_.begin() + position, outer);
  // What a carried value keeps from one iteration to the next is worked out later.
  const Fact& fact = patch.fact(outer);
  const Fact inner = role == Role::Carried ? Fact(fact.type, {}) : role == Role::Scanned ? frame_of(fact) : fact;
  Outlets sources;
  for (Graph& graph : bodies) {
    sources.push_back(graph.add_input(name, inner));
    std::vector<NamedOutlet> inputs = graph.inputs();
    std::rotate(inputs.begin() + position, inputs.end() - 1, inputs.end());
    graph.set_inputs(std::move(inputs));
  }
  return sources;
}

void BodyBuilder::keep_arguments(const std::vector<bool>& kept) {
  for (Graph& graph : bodies) graph.set_inputs(kept_of(graph.inputs(), kept));
  arguments_ = kept_of(arguments_, kept);
  const auto first_scanned = kept.begin() + ptrdiff_t(layout_.carried);
  layout_.carried = std::count(kept.begin(), first_scanned, true);
  layout_.scanned = std::count(first_scanned, first_scanned + ptrdiff_t(layout_.scanned), true);
}

void BodyBuilder::keep_outputs(const std::vector<bool>& kept) {
  for (size_t i = 0; i < bodies.size(); ++i) {
    if (gives_results(match_.node, i)) bodies[i].set_outputs(kept_of(bodies[i].outputs(), kept));
  }
  ports_ = kept_of(ports_, kept);
}

Outlets BodyBuilder::add_op() {
  Bodies finished;
  for (Graph& graph : bodies) {
    graph.compact();
    finished.push_back(std::make_shared<const Graph>(std::move(graph)));
  }
  Outlets inputs(match_.node.inputs.begin(), match_.node.inputs.begin() + ptrdiff_t(layout_.selectors));
  inputs.insert(inputs.end(), arguments_.begin(), arguments_.end());
  Outlets outputs = patch.add_all(as_region_op(*match_.node.op)->rebuilt(std::move(finished), layout_), inputs);
  for (size_t i = 0; i < ports_.size(); ++i) patch.replace(match_.output(ports_[i]), outputs[i]);
  patch.remove(match_.id);
  return outputs;
}

std::optional<Patch> BodyBuilder::finish() && {
  add_op();
  return std::move(patch);
}

}  // namespace tract::ops
