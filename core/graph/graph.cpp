#include "core/graph/graph.h"

#include <algorithm>
#include <numeric>

#include "core/base/function_ref.h"
#include "core/base/limits.h"
#include "core/graph/find_near.h"
#include "core/graph/infer.h"
#include "core/graph/leaves.h"

namespace tract {

Node::Node() = default;
Node::Node(const Node&) = default;
Node::Node(Node&&) noexcept = default;
Node& Node::operator=(const Node&) = default;
Node& Node::operator=(Node&&) noexcept = default;
Node::~Node() = default;

void Node::blame(Error& error) const {
  if (!error.node.empty()) return;
  const auto namesake = std::ranges::find_if(origins, [&](const auto& origin) { return origin->name == name; });
  const Origin* origin = namesake != origins.end() ? namesake->get() : origins.empty() ? nullptr : origins[0].get();
  error.node = origin ? origin->name : name;
  error.op = origin ? origin->op : op->name();
}

Outlet Builder::add(OpPtr op, Outlets inputs) { return add_all(std::move(op), std::move(inputs)).at(0); }

Outlet Builder::constant(Tensor value) { return add(make_op<Const>(std::move(value)), {}); }

Outlet Builder::constant(Type type, double value) { return constant(Tensor::filled(type, {}, value)); }

Outlet Builder::ints(const Ints& values) {
  const bool fits = std::ranges::all_of(values, [](int64_t value) { return value == int32_t(value); });
  return constant(Tensor::from_ints(fits ? Type::I32 : Type::I64, {int64_t(values.size())}, values));
}

Graph::Graph() = default;
Graph::Graph(const Graph&) = default;
Graph::Graph(Graph&&) noexcept = default;
Graph& Graph::operator=(const Graph&) = default;
Graph& Graph::operator=(Graph&&) noexcept = default;
Graph::~Graph() = default;

NodeId Graph::append(Node node) {
  if (size() >= kMaxNodes) fail("the graph has too many nodes: the limit is {}", kMaxNodes);
  const auto id = NodeId(size());
  is_compact_ = false;
  for (const Outlet input : node.inputs) nodes_.at(input.node).outputs.at(input.port).readers.push_back(id);
  if (node.op->purity() != Purity::Pure) sequence_.push_back(id);
  nodes_.push_back(std::move(node));
  return id;
}

NodeId Graph::add_node(std::string name, OpPtr op, Outlets inputs, Origins origins) {
  if (op->output_count() > kMaxPorts) fail("it has too many outputs: the limit is {}", kMaxPorts);
  Node node;
  node.name = std::move(name);
  node.outputs.resize(op->output_count());
  node.op = std::move(op);
  node.inputs = std::move(inputs);
  node.origins = std::move(origins);
  if (const auto* constant = node.as<Const>()) node.outputs[0].fact = Fact::constant(constant->value);
  return append(std::move(node));
}

Outlet Graph::add_input(std::string name, Fact fact) {
  const Outlet outlet{add_node(name, make_op<Source>(), {})};
  mutable_fact(outlet) = std::move(fact);
  inputs_.push_back({std::move(name), outlet});
  return outlet;
}

void Graph::add_output(std::string name, Outlet outlet) {
  is_compact_ = false;
  ++mutable_output(outlet).fetches;
  outputs_.push_back({std::move(name), outlet});
}

void Graph::set_outputs(std::vector<NamedOutlet> outputs) {
  for (const NamedOutlet& end : outputs_) --mutable_output(end.outlet).fetches;
  is_compact_ = false;
  outputs_ = std::move(outputs);
  for (const NamedOutlet& end : outputs_) ++mutable_output(end.outlet).fetches;
}

void Graph::set_inputs(std::vector<NamedOutlet> inputs) {
  is_compact_ = false;
  inputs_ = std::move(inputs);
}

Facts Graph::input_facts(NodeId id) const {
  Facts facts;
  facts.reserve(node(id).inputs.size());
  for (const Outlet input : node(id).inputs) facts.push_back(fact(input));
  return facts;
}

Facts Graph::output_facts(NodeId id) const {
  Facts facts;
  facts.reserve(node(id).outputs.size());
  for (const Output& output : node(id).outputs) facts.push_back(output.fact);
  return facts;
}

Facts Graph::infer_outputs(NodeId id) const {
  const Outlets& inputs = node(id).inputs;
  return infer(*node(id).op, inputs.size(), [&](size_t slot) -> const Fact& { return fact(inputs[slot]); });
}

Facts Graph::input_facts() const {
  Facts facts;
  for (const NamedOutlet& input : inputs_) facts.push_back(fact(input.outlet));
  return facts;
}

std::vector<NodeId> Graph::order() const {
  std::vector<NodeId> order(size());
  std::iota(order.begin(), order.end(), 0);
  if (is_compact_) return order;
  std::vector<uint8_t> seen;
  std::vector<std::pair<NodeId, size_t>> path;
  const auto visit = [&](NodeId root) {
    if (!seen[root]) path.emplace_back(root, 0);
    seen[root] = true;
    while (!path.empty()) {
      const NodeId id = path.back().first;
      if (const size_t slot = path.back().second++; slot == nodes_[id].inputs.size()) {
        order.push_back(id);
        path.pop_back();
      } else if (const NodeId producer = nodes_[id].inputs[slot].node; !seen[producer]) {
        seen[producer] = true;
        path.emplace_back(producer, 0);
      }
    }
  };
  const auto walk = [&](FunctionRef<bool(NodeId)> is_due) {
    order.clear();
    seen.assign(size(), false);
    for (const NamedOutlet& end : inputs_) visit(end.outlet.node);
    for (const NodeId id : sequence_) {
      if (nodes_[id].op && is_due(id)) visit(id);
    }
    for (const NamedOutlet& end : outputs_) visit(end.outlet.node);
  };
  walk([&](NodeId id) { return nodes_[id].op->purity() == Purity::Effect; });
  // The first walk found which impure nodes are needed. The second visits them in the order of the sequence.
  if (!sequence_.empty()) walk([needed = seen](NodeId id) { return bool(needed[id]); });
  return order;
}

void Graph::add_label(Outlet outlet, std::string label) { mutable_output(outlet).labels.push_back(std::move(label)); }

void Graph::set_op(NodeId id, OpPtr op) {
  if (nodes_[id].op->purity() == Purity::Pure && op->purity() != Purity::Pure) sequence_.push_back(id);
  is_compact_ &= nodes_[id].op->purity() == op->purity();
  nodes_[id].op = std::move(op);
}

void Graph::set_input(NodeId id, size_t slot, Outlet outlet) {
  is_compact_ = false;
  drop_reader(nodes_[id].inputs[slot], id);
  nodes_[id].inputs[slot] = outlet;
  mutable_output(outlet).readers.push_back(id);
}

void Graph::drop_reader(Outlet outlet, NodeId reader) {
  std::vector<NodeId>& readers = mutable_output(outlet).readers;
  find_near_last(readers, reader) = readers.back();
  readers.pop_back();
}

void Graph::compact() {
  if (is_compact_) return;
  const std::vector<NodeId> kept = order();
  std::vector<NodeId> new_id(size());
  std::vector<Node> nodes;
  nodes.reserve(size());  // with room for the next rewrites
  sequence_.clear();
  for (const NodeId old : kept) {
    const NodeId id = new_id[old] = NodeId(nodes.size());
    Node& node = nodes.emplace_back(std::move(nodes_[old]));
    for (Output& output : node.outputs) output.readers.clear();
    for (Outlet& input : node.inputs) {
      input.node = new_id[input.node];
      nodes[input.node].outputs[input.port].readers.push_back(id);
    }
    if (node.op->purity() != Purity::Pure) sequence_.push_back(id);
  }
  nodes_ = std::move(nodes);
  is_compact_ = true;
  for (NamedOutlet& end : inputs_) end.outlet.node = new_id[end.outlet.node];
  for (NamedOutlet& end : outputs_) end.outlet.node = new_id[end.outlet.node];
}

Outlets GraphBuilder::add_all(OpPtr op, Outlets inputs) {
  Facts facts = infer(*op, inputs.size(), [&](size_t slot) -> const Fact& { return fact(inputs[slot]); });
  std::string node_name = name.empty() ? fmt::format("{}_{}", op->name(), graph_.size()) : name;
  const NodeId id = graph_.add_node(std::move(node_name), std::move(op), std::move(inputs), origins);
  Outlets outlets;
  for (uint32_t port = 0; port < facts.size(); ++port) {
    graph_.mutable_fact(outlets.emplace_back(Outlet{id, port})) = std::move(facts[port]);
  }
  return outlets;
}

}  // namespace tract
