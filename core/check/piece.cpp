#include "core/check/piece.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/graph/leaves.h"

namespace tract {
namespace {

// A shape is known by now, so the tensor that it was taken from is not needed.
bool is_known(const Graph& graph, Outlet outlet) { return graph.fact(outlet).is_complete(); }

std::vector<bool> nodes_up_to(const Graph& graph, Outlet end, const std::map<Outlet, Piece::Start>& starts) {
  std::vector<bool> is_needed(graph.size());
  for (Outlets pending = {end}; !pending.empty();) {
    const Outlet outlet = pending.back();
    pending.pop_back();
    if (starts.contains(outlet) || is_known(graph, outlet) || is_needed[outlet.node]) continue;
    is_needed[outlet.node] = true;
    std::ranges::copy(graph.node(outlet).inputs, std::back_inserter(pending));
  }
  return is_needed;
}

}  // namespace

Piece::Piece(Model whole, const Tensors& model_inputs, const std::vector<Start>& starts, const NamedOutlet& end,
             Tensor expected)
    : expected(std::move(expected)) {
  whole.fit_to(model_inputs);
  model = std::make_shared<const Model>(std::move(whole));
  const Graph& source = model->graph;
  std::map<Outlet, Start> given;
  for (const Start& start : starts) {
    if (start.outlet != end.outlet) given.emplace(start.outlet, start);
  }
  for (size_t i = 0; i < model_inputs.size(); ++i) {
    const auto& [name, outlet] = source.inputs()[i];
    given.emplace(outlet, Start{name, outlet, [&, i] { return model_inputs[i]; }});
  }

  std::map<Outlet, Outlet> copies;
  std::set<NodeId> varying;
  const auto copy_of = [&](Outlet outlet) {
    if (const auto copy = copies.find(outlet); copy != copies.end()) return copy->second;
    if (const auto start = given.find(outlet); start != given.end()) {
      inputs.push_back(start->second.value().owned());
      varying.insert(outlet.node);
      return copies[outlet] = graph.add_input(start->second.name, Fact::like(inputs.back()));
    }
    const Node& node = source.node(outlet);
    return copies[outlet] = {graph.add_node(node.name, make_op<Const>(source.fact(outlet).value), {}, node.origins)};
  };
  const std::vector<bool> is_needed = nodes_up_to(source, end.outlet, given);
  std::set<std::string> listed;
  for (const NodeId id : source.order()) {
    if (!is_needed[id]) continue;
    const Node& node = source.node(id);
    Outlets operands;
    for (const Outlet input : node.inputs) operands.push_back(copy_of(input));
    const NodeId copy = graph.add_node(node.name, node.op, std::move(operands), node.origins);
    for (uint32_t port = 0; port < node.outputs.size(); ++port) {
      graph.mutable_fact({copy, port}) = node.outputs[port].fact;
      if (!given.contains({id, port})) copies[{id, port}] = {copy, port};
    }
    if (std::ranges::none_of(node.inputs, [&](Outlet input) { return varying.contains(input.node); })) continue;
    varying.insert(id);
    for (const auto& origin : node.origins) {
      if (listed.insert(origin->name).second) nodes.push_back(*origin);
    }
  }
  graph.add_output(end.name, copy_of(end.outlet));
}

void Piece::dequantise_output(const QuantisedRange& range) {
  NamedOutlet output = graph.outputs()[0];
  output.outlet = range.add_dequantize(graph, output.outlet);
  graph.set_outputs({output});
}

}  // namespace tract
