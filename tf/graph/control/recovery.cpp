// Turns the Merge and Exit nodes of a region into the ops If and While.
#include <algorithm>
#include <utility>

#include "core/control/branch.h"
#include "core/control/loop.h"
#include "core/graph/leaves.h"
#include "tf/graph/control/region.h"

namespace tract::tf {
namespace {

// TensorFlow puts the nodes of a conditional or a loop under one name scope, which is the name that its user gave it.
std::shared_ptr<const Origin> construct_around(const Subgraph& subgraph, uint32_t node, const char* op) {
  const std::string_view name = subgraph.index[node].name;
  std::string scope(name.substr(0, name.rfind('/')));
  if (subgraph.index.find(scope)) scope = fmt::format("{}/{}", name, op);
  return std::make_shared<const Origin>(Origin{subgraph.prefix + scope, op});
}

bool contradicts(const Context& context, Guard guard) {
  guard.kind = guard.kind == Guard::Kind::True ? Guard::Kind::False : Guard::Kind::True;
  return std::ranges::binary_search(context, guard);
}

}  // namespace

Outlet RegionImporter::fetch(TensorId tensor) {
  if (holds(subgraph_.contexts.of_tensor(tensor))) return outlet_of(tensor);
  const GraphIndex::Entry& entry = subgraph_.index[tensor.node];
  const Origin origin{subgraph_.name_of(tensor.node), std::string(entry.op)};
  return choose({{{{tensor, 0}}}}, {}, std::make_shared<const Origin>(origin))[0];
}

void RegionImporter::import_joins(const std::vector<uint32_t>& joins) {
  std::vector<Choice> choices;
  std::vector<uint32_t> exits, awaited;
  for (const uint32_t join : joins) {
    if (subgraph_.contexts.flow_op(join) == FlowOp::Exit) {
      exits.push_back(join);
      continue;
    }
    std::ranges::copy_if(subgraph_.index[join].control_inputs, std::back_inserter(awaited),
                         [&](uint32_t node) { return subgraph_.needed[node]; });
    Choice choice;
    for (const TensorId input : subgraph_.index[join].inputs)
      choice.candidates.emplace_back(input, choice.candidates.size());
    choices.push_back(choice);
    if (subgraph_.ports_used(join) > 1) choices.push_back({choice.candidates, true});
  }
  Outlets values;
  try {
    if (!exits.empty() && !choices.empty()) fail("it shares nodes between a loop and a conditional");
    values = exits.empty() ? choose(choices, awaited, construct_around(subgraph_, joins[0], "If")) : add_while(exits);
  } catch (const Error& error) {
    for (const uint32_t join : joins) import_node(join, {}, error.message());
    return;
  }
  auto next = values.begin();
  for (const uint32_t join : joins) {
    const auto first = std::exchange(next, next + (exits.empty() && subgraph_.ports_used(join) > 1 ? 2 : 1));
    import_node(join, {first, next});
  }
}

Outlets RegionImporter::choose(const std::vector<Choice>& choices, std::vector<uint32_t> awaited,
                               const std::shared_ptr<const Origin>& origin) {
  const auto add_leaf = [&](OpPtr op) {
    return Outlet{result.graph.add_node(origin->name, std::move(op), {}, {origin})};
  };
  Outlets values(choices.size());
  std::vector<Choice> open;
  std::vector<size_t> places;
  for (size_t i = 0; i < choices.size(); ++i) {
    const auto& [candidates, gives_position] = choices[i];
    const auto live =
        std::ranges::find_if(candidates, [&](auto& one) { return holds(subgraph_.contexts.of_tensor(one.first)); });
    if (live != candidates.end()) {
      values[i] = gives_position ? add_leaf(make_op<Const>(Tensor::scalar(live->second))) : outlet_of(live->first);
    } else if (candidates.empty()) {
      values[i] = add_leaf(make_op<Opaque>(
          origin->op, "it has no value, since the branch that computes it is not taken", 1, Purity::Varying));
    } else {
      open.push_back(choices[i]);
      places.push_back(i);
    }
  }
  std::erase_if(awaited,
                [&](uint32_t node) { return holds(subgraph_.contexts.of_node(node)); });  // it is imported already
  const Outlets chosen = open.empty() ? Outlets{} : add_branch(open, awaited, origin);
  while (!awaited.empty()) add_branch({}, awaited, origin);
  for (size_t i = 0; i < chosen.size(); ++i) values[places[i]] = chosen[i];
  return values;
}

Outlets RegionImporter::add_branch(const std::vector<Choice>& choices, std::vector<uint32_t>& awaited,
                                   const std::shared_ptr<const Origin>& origin) {
  const TensorId first = choices.empty() ? TensorId{awaited[0]} : choices[0].candidates[0].first;
  const Context guards = choices.empty() ? subgraph_.contexts.of_node(first.node) : subgraph_.contexts.of_tensor(first);
  const auto next = std::ranges::find_if(guards, [&](const Guard& guard) {
    return guard.kind != Guard::Kind::InFrame && !holds({guard}) && holds(subgraph_.contexts.of_tensor(guard.subject));
  });
  if (next == guards.end()) {
    fail_with_hint(
        fmt::format("'{}' is inside a loop, and has no one value outside it", subgraph_.index.name_of(first)),
        "ask for one of the loop's Exit nodes");
  }

  const auto is_independent = [&](uint32_t node) {
    return !contradicts(subgraph_.contexts.of_node(node), {next->subject, Guard::Kind::True}) &&
           !contradicts(subgraph_.contexts.of_node(node), {next->subject, Guard::Kind::False});
  };
  const auto first_dependent = std::stable_partition(awaited.begin(), awaited.end(), is_independent);
  const std::vector<uint32_t> dependent(first_dependent, awaited.end());
  awaited.erase(first_dependent, awaited.end());

  Captures captures;
  std::vector<std::unique_ptr<RegionImporter>> sides;
  for (const Guard::Kind kind : {Guard::Kind::True, Guard::Kind::False}) {
    const Guard guard{next->subject, kind};
    std::vector<Choice> narrowed = choices;
    std::vector<uint32_t> alive = dependent;
    std::erase_if(alive, [&](uint32_t node) { return contradicts(subgraph_.contexts.of_node(node), guard); });
    std::vector<uint32_t> roots = alive;
    for (Choice& choice : narrowed) {
      std::erase_if(choice.candidates,
                    [&](auto& one) { return contradicts(subgraph_.contexts.of_tensor(one.first), guard); });
      for (const auto& [tensor, position] : choice.candidates) roots.push_back(tensor.node);
    }
    std::unique_ptr<RegionImporter> side(new RegionImporter(*this, with_guard(context_, guard), captures));
    side->import(roots);
    side->close_body(side->choose(narrowed, alive, origin));
    sides.push_back(std::move(side));
  }
  Bodies bodies;
  for (const auto& side : sides) bodies.push_back(std::make_shared<const Graph>(std::move(*side).take_body()));
  Outlets inputs = {outlet_of(next->subject)};
  inputs.insert(inputs.end(), captures.begin(), captures.end());
  return Import(subgraph_.scope, result.graph, *subgraph_.index[first.node].def, origin, {})
      .add_all(make_op<ops::Branch>(ops::Branch::Kind::If, std::move(bodies)), inputs);
}

Outlets RegionImporter::add_while(const std::vector<uint32_t>& exits) {
  const std::optional<Contexts::Loop> loop = subgraph_.contexts.loop_of(exits[0]);
  for (const uint32_t exit : exits) {
    const std::optional<Contexts::Loop> other = subgraph_.contexts.loop_of(exit);
    if (!other || other->frame != loop->frame || other->condition != loop->condition) {
      fail("'{}' is not wired as the exit of a while loop is", subgraph_.index[exit].name);
    }
  }
  const std::vector<uint32_t>& variables = subgraph_.contexts.variables(loop->frame);
  const Context in_frame = with_guard(context_, {{loop->frame}, Guard::Kind::InFrame});
  Captures captures;
  RegionImporter condition(*this, in_frame, captures);
  RegionImporter body(*this, with_guard(in_frame, {loop->condition, Guard::Kind::True}), captures);
  Outlets inputs, next_values;
  std::vector<uint32_t> back_edges;
  for (const uint32_t variable : variables) {
    const GraphIndex::Entry& merge = subgraph_.index[variable];
    const bool is_back_first = subgraph_.contexts.flow_op(merge.inputs[0].node) == FlowOp::NextIteration;
    inputs.push_back(outlet_of(merge.inputs[is_back_first]));
    back_edges.push_back(merge.inputs[!is_back_first].node);
    for (RegionImporter* part : {&condition, &body}) {
      part->outputs_[variable] = {part->result.graph.add_input(subgraph_.name_of(variable), {})};
    }
    condition.add_body_label(condition.outputs_[variable][0], {variable});
  }
  condition.import({loop->condition.node});
  condition.close_body({condition.fetch(loop->condition)});
  body.import(back_edges);
  for (const uint32_t node : back_edges) next_values.push_back(body.fetch({node, 0}));
  body.close_body(next_values);
  inputs.insert(inputs.end(), captures.begin(), captures.end());

  Import node(subgraph_.scope, result.graph, *subgraph_.index[exits[0]].def,
              construct_around(subgraph_, exits[0], "While"), {});
  const Outlets last = ops::add_loop(node, std::move(condition).take_body(), std::move(body).take_body(), inputs);
  Outlets values;
  for (const uint32_t exit : exits) {
    values.push_back(
        last[std::ranges::find(variables, subgraph_.contexts.loop_of(exit)->variable) - variables.begin()]);
  }
  return values;
}

void RegionImporter::close_body(const Outlets& outputs) {
  Graph& graph = result.graph;
  for (const Outlet output : outputs) graph.add_output(tensor_name(graph.node(output).name, output.port), output);
  std::vector<bool> is_needed(graph.size());
  for (const NodeId id : graph.order()) is_needed[id] = true;
  for (const auto& [outer, inner] : captured_) {
    if (is_needed[inner.node] && graph.node(inner).as<Source>()) captures_->insert(outer);
  }
}

Graph RegionImporter::take_body() && {
  Graph& graph = result.graph;
  std::vector<NamedOutlet> inputs = graph.inputs();
  for (const Outlet outer : *captures_) {
    const auto found = captured_.find(outer);
    const std::string name = tensor_name(outer_->result.graph.node(outer).name, outer.port);
    inputs.push_back({name, found == captured_.end() ? graph.add_input(name, {}) : found->second});
  }
  graph.set_inputs(std::move(inputs));
  graph.compact();
  return std::move(graph);
}

}  // namespace tract::tf
