// A list goes into each body on the way to the tensor as one more argument, and comes back as one more result.
#include "core/control/body_values.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/base/text.h"
#include "core/control/branch.h"
#include "core/control/list.h"
#include "core/control/list_ops.h"
#include "core/control/loop.h"
#include "core/graph/analysis.h"
#include "core/graph/leaves.h"

namespace tract::ops {
namespace {

// (list) → all its items, stacked, or one of them.
class PickValues : public Op {
 public:
  PickValues(std::string tensor, Type type, bool is_in_loop, std::optional<int64_t> iteration)
      : tensor_(std::move(tensor)), type_(type), is_in_loop_(is_in_loop), iteration_(iteration) {}
  std::string name() const override { return "PickValues"; }
  Attributes attributes() const override {
    return {{"tensor", AttributeValue(tensor_).hidden()}, {"iteration", iteration_.value_or(-1)}};
  }

  void rules(Solver& s, Ports in, Ports out) const override {
    s.equals(out[0].type, type_);
    // With a known size of 0, a run that has no such value could skip this op.
    const Fact item = list_item(*in[0]);
    if (item.size().integer() != 0) s.equals(out[0], stacks() ? stacked(Dim(), item) : item);
  }

  void eval(const Tensors& in, Tensors& out) const override {
    const List& list = List::in(in[0]);
    const Fact item(type_, std::nullopt);
    if (list.size() == 0) {
      fail("it has no value, since {}",
           is_in_loop_ ? "no iteration of its loop computes it" : "the branch that computes it is not taken");
    }
    if (iteration_ >= list.size()) fail("it has {} in this run, counting from #0", counted(list.size(), "value"));
    Tensors values;
    for (int64_t i = 0; stacks() && i < list.size(); ++i) values.push_back(list.get(i, item));
    out[0] = stacks() ? stack_iterations(values, tensor_) : list.get(iteration_.value_or(0), item);
  }

 private:
  bool stacks() const { return is_in_loop_ && !iteration_; }

  std::string tensor_;
  Type type_;
  bool is_in_loop_;
  std::optional<int64_t> iteration_;
};

std::optional<Outlet> find_label(const Graph& graph, const std::string& label, BodyPath& path,
                                 std::set<const Graph*>& seen) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph.node(id);
    for (uint32_t port = 0; port < node.outputs.size(); ++port) {
      if (std::ranges::count(node.outputs[port].labels, label)) return Outlet{id, port};
    }
    const Bodies bodies = node.op->bodies();
    for (size_t body = 0; body < bodies.size(); ++body) {
      if (!seen.insert(bodies[body].get()).second) continue;
      path.push_back({id, body});
      if (const std::optional<Outlet> found = find_label(*bodies[body], label, path, seen)) return found;
      path.pop_back();
    }
  }
  return std::nullopt;
}

// The graph with another op at one node, which may have more inputs and outputs.
Graph with_wider_node(const Graph& graph, NodeId wider, const OpPtr& op, const Outlets& inputs) {
  Graph copy;
  const auto inputs_of = [&](NodeId id) -> const Outlets& { return id == wider ? inputs : graph.node(id).inputs; };
  // A list may come from a later node, so it is connected last.
  std::vector<std::pair<NodeId, size_t>> late;
  Outlet stand_in;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph.node(id);
    Outlets early = inputs_of(id);
    for (size_t slot = 0; slot < early.size(); ++slot) {
      if (early[slot].node < id) continue;
      late.emplace_back(id, slot);
      early[slot] = stand_in;
    }
    copy.add_node(node.name, id == wider ? op : node.op, std::move(early), node.origins);
    for (uint32_t port = 0; port < node.outputs.size(); ++port) {
      stand_in = {id, port};
      copy.mutable_fact({id, port}) = node.outputs[port].fact;
      for (const std::string& label : node.outputs[port].labels) copy.add_label({id, port}, label);
    }
  }
  for (const auto& [id, slot] : late) copy.set_input(id, slot, inputs_of(id)[slot]);
  copy.set_inputs(graph.inputs());
  for (const NamedOutlet& output : graph.outputs()) copy.add_output(output.name, output.outlet);
  return copy;
}

// Adds the nodes of `part`, without their labels, and gives its last output.
Outlet append_graph(Graph& graph, const Graph& part, const Outlets& inputs) {
  std::vector<Outlets> copies(part.size());
  for (size_t i = 0; i < inputs.size(); ++i) copies[part.inputs()[i].outlet.node] = {inputs[i]};
  for (const NodeId id : part.order()) {
    const Node& node = part.node(id);
    if (node.as<Source>()) continue;
    Outlets operands;
    for (const Outlet input : node.inputs) operands.push_back(copies[input.node][input.port]);
    const NodeId copy = graph.add_node(node.name, node.op, std::move(operands), node.origins);
    for (uint32_t port = 0; port < node.outputs.size(); ++port) copies[id].push_back({copy, port});
  }
  const Outlet last = part.outputs().back().outlet;
  return copies[last.node][last.port];
}

// Gives `list` with the values of `tensor` added to it.
Outlet push_values(Graph& graph, std::span<const BodyStep> path, Outlet tensor, Outlet list, const std::string& name) {
  if (path.empty()) return {graph.add_node(name, make_op<ListOp>(ListFn::Push), {list, tensor})};
  const Node holder = graph.node(path[0].holder);
  const RegionOp& region = *as_region_op(*holder.op);
  const bool is_loop = holder.as<While>();
  const size_t slot = is_loop ? region.layout.carried : region.body(0).inputs().size();

  std::vector<Graph> bodies;
  Outlets results;
  for (const auto& original : region.bodies()) {
    Graph& body = bodies.emplace_back(*original);
    const Outlet argument = body.add_input(name, {});
    std::vector<NamedOutlet> inputs = body.inputs();
    std::rotate(inputs.begin() + ptrdiff_t(slot), inputs.end() - 1, inputs.end());
    body.set_inputs(std::move(inputs));
    results.push_back(argument);
  }
  Outlets inputs = holder.inputs;
  const auto given = inputs.insert(inputs.begin() + ptrdiff_t(region.layout.selectors + slot), list);
  if (is_loop && path[0].body == While::kCondition) {
    // A condition gives no list, so a copy of it runs before the loop and at the end of each iteration.
    Graph condition = bodies[While::kCondition];
    if (!condition.sequence().empty()) fail<UsageError>("'{}' is in the condition of a loop that has state", name);
    condition.set_outputs({{name, push_values(condition, path.subspan(1), tensor, results[0], name)}});
    *given = append_graph(graph, condition, inputs);
    Graph& body = bodies[While::kBody];
    Outlets next;
    for (size_t i = 0; i < inputs.size(); ++i) next.push_back((i < slot ? body.outputs() : body.inputs())[i].outlet);
    results[While::kBody] = append_graph(body, condition, next);
  } else {
    Outlet& result = results[path[0].body];
    result = push_values(bodies[path[0].body], path.subspan(1), tensor, result, name);
  }
  Bodies finished;
  for (size_t i = 0; i < bodies.size(); ++i) {
    if (!is_loop || i == While::kBody) bodies[i].add_output(name, results[i]);
    bodies[i].compact();
    finished.push_back(std::make_shared<const Graph>(std::move(bodies[i])));
  }
  graph = with_wider_node(graph, path[0].holder, region.with_bodies(std::move(finished)), inputs);
  return {path[0].holder, uint32_t(holder.outputs.size())};
}

std::pair<BodyPath, Outlet> locate(const Graph& graph, const BodyFetch& fetch) {
  BodyPath path;
  std::set<const Graph*> seen;
  const std::optional<Outlet> tensor = find_label(graph, fetch.label, path, seen);
  if (!tensor) fail<UsageError>("'{}' is not among the tensors that its branch or loop computes", fetch.name);
  return {path, *tensor};
}

// Makes one list for each tensor, however many of its values are asked for.
class ValueLists {
 public:
  struct Values {
    Outlet list;
    Type type;
    bool is_in_loop;
    std::string op;
  };

  explicit ValueLists(Graph& graph) : graph_(graph) {
    AnalysisLog tolerated;
    analyse(solved_[{}] = graph, &tolerated);
  }

  const Values& of(const BodyFetch& fetch) {
    if (const auto found = by_label_.find(fetch.label); found != by_label_.end()) return found->second;
    Values values = describe(fetch);
    const Outlet unknown{graph_.add_node(fetch.name, make_op<Const>(Tensor::scalar<int32_t>(-1)), {})};
    const Outlet empty{graph_.add_node(fetch.name, make_op<ListOp>(ListFn::Bounded, values.type), {unknown, unknown})};
    const auto [path, tensor] = locate(graph_, fetch);  // earlier lists have renumbered the bodies
    values.list = push_values(graph_, path, tensor, empty, fetch.name);
    return by_label_[fetch.label] = std::move(values);
  }

 private:
  Values describe(const BodyFetch& fetch) {
    const Graph* body = &solved_[{}];
    const auto [path, tensor] = locate(*body, fetch);
    bool is_in_loop = false;
    for (auto step = path.begin(); step != path.end(); ++step) {
      const Node& holder = body->node(step->holder);
      is_in_loop |= holder.as<While>() != nullptr;
      const auto [inner, is_new] = solved_.try_emplace({path.begin(), step + 1});
      if (is_new) inner->second = as_region_op(*holder.op)->solved_body(step->body, body->input_facts(step->holder));
      body = &inner->second;
    }
    const std::optional<Type> type = body->fact(tensor).type;
    if (!type) fail<UsageError>("'{}' cannot be fetched from its branch or loop: its type is unknown", fetch.name);
    if (type == Type::Variant) fail<UsageError>("'{}' is a list or a resource, which cannot be fetched", fetch.name);
    const Origins& origins = body->node(tensor).origins;
    return {{}, *type, is_in_loop, origins.empty() ? "Argument" : origins[0]->op};
  }

  Graph& graph_;
  /// The graph as it was given, and its bodies, with their facts.
  std::map<BodyPath, Graph> solved_;
  std::map<std::string, Values> by_label_;
};

}  // namespace

Outlets fetch_from_bodies(Graph& graph, const std::vector<BodyFetch>& fetches) {
  ValueLists lists(graph);
  Outlets outlets;
  for (const BodyFetch& fetch : fetches) {
    const auto& [list, type, is_in_loop, op] = lists.of(fetch);
    if (fetch.iteration && !is_in_loop) fail<UsageError>("'{}' is in no loop, so it has no iterations", fetch.name);
    outlets.push_back({graph.add_node(fetch.name, make_op<PickValues>(fetch.name, type, is_in_loop, fetch.iteration),
                                      {list}, {std::make_shared<const Origin>(Origin{fetch.name, op})})});
  }
  return outlets;
}

Tensor stack_iterations(const Tensors& values, const std::string& name) {
  for (const Tensor& value : values) {
    if (value.shape() == values[0].shape()) continue;
    fail_with_hint(fmt::format("its values cannot be stacked: #0 is {} and #{} is {}", to_string(values[0].shape()),
                               &value - values.data(), to_string(value.shape())),
                   fmt::format("ask for one of them, such as '{}#0'", name));
  }
  Shape shape = values[0].shape();
  shape.insert(shape.begin(), std::ssize(values));
  Tensor all(values[0].type(), std::move(shape));
  for (int64_t i = 0; i < std::ssize(values); ++i)
    copy_elements(all, i * values[0].size(), values[i], 0, values[0].size());
  return all;
}

}  // namespace tract::ops
