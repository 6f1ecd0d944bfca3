#include <algorithm>
#include <map>
#include <set>

#include "core/cpu/lowering/lowering.h"
#include "core/cpu/lowering/strided_view.h"
#include "core/cpu/ops/element_steps.h"
#include "core/cpu/ops/fused_elementwise.h"

namespace tract {
namespace {

using ops::FusedElementwise;

/// Whether a value can pass from step to step as an f32. Any other must be rounded by being stored.
bool stays_in_program(const Fact& fact) { return fact.type == Type::F32 || fact.type == Type::Bool; }

bool is_inline_constant(const Fact& fact) { return fact.value.size() == 1; }

/// How many steps the node needs at most, with its operands; nothing unless it is element-wise and its shapes are
/// settled.
std::optional<size_t> count_steps(const Graph& graph, NodeId id) {
  const Node& node = graph.node(id);
  if (node.outputs.size() != 1 || node.inputs.size() > 3) return std::nullopt;
  const Fact& result = node.outputs[0].fact;
  if (!is_settled(result) || result.value || result.size() == 0) return std::nullopt;
  const Facts in = graph.input_facts(id);
  kernels::ElementProgram trial;
  if (!std::ranges::all_of(in, is_settled) || !ops::add_element_steps(trial, *node.op, in, std::array{0, 0, 0})) {
    return std::nullopt;
  }
  return trial.steps.size() + in.size();
}

/// Nodes that run as one, where the last of them, the root, stood. A member that a later node reads becomes a further
/// result. One that an earlier node reads stays out, so no cycle can arise.
class Group {
 public:
  Group(const Graph& graph, NodeId root, std::vector<bool>& taken)
      : graph_(graph), root_(root), shape_(*graph.fact({root, 0}).shape) {
    // Latest first, so that the fate of a node's readers is known when its own turn comes.
    std::set<NodeId, std::greater<>> candidates = {root};
    while (!candidates.empty()) {
      const NodeId id = candidates.extract(candidates.begin()).value();
      if (taken[id] || !admit(id)) continue;
      taken[id] = true;
      const Node& node = graph.node(id);
      for (const Outlet input : node.inputs) {
        if (stays_in_program(graph.fact(input))) candidates.insert(input.node);
      }
    }
  }

  /// Whether it saves anything over running the root alone.
  bool pays() const {
    const auto works = [&](const auto& member) { return !member.second.is_view; };
    return std::ranges::count_if(members_, works) > 1 || skips_copy_;
  }

  /// Later groups must have been applied, and no earlier one.
  Patch patch() const;

 private:
  struct Member {
    bool is_view = false;
    bool is_result = false;
    /// Each input, as the loop would walk it.
    std::vector<StridedView> operands;
  };

  /// Reads through a slice or a broadcast if rows stay whole. A transpose is faster done by itself.
  std::optional<StridedView> operand(const Node& node, size_t slot) {
    const Dims& own = *node.outputs[0].fact.shape;
    const StridedView dense = dense_view(graph_, node.inputs[slot]);
    for (const StridedView& view : {trace_view(graph_, node.inputs[slot]), dense}) {
      const StridedView spread{ops::operand_walk(*node.op, slot, view, own), view.source};
      const auto is_long = [&](size_t axis) { return own[axis] != 1 && spread.strides[axis] != 0; };
      Dim innermost = 0;
      for (size_t axis = 0; axis < own.size(); ++axis) innermost = is_long(axis) ? spread.strides[axis] : innermost;
      std::optional<StridedView> walked = reshaped(spread, shape_);
      if (!walked || (innermost != 0 && innermost != 1)) continue;
      skips_copy_ |= view.source != dense.source;
      return walked;
    }
    return std::nullopt;
  }

  bool admit(NodeId id) {
    const Node& node = graph_.node(id);
    if (node.outputs.size() != 1 || !same_size(node.outputs[0].fact.size(), product(shape_))) return false;
    Member member{.is_view = is_settled_view(graph_, node), .is_result = node.outputs[0].fetches > 0 || id == root_};
    for (const NodeId reader : node.outputs[0].readers) {
      if (members_.contains(reader)) continue;
      if (reader < root_) return false;
      member.is_result = true;
    }
    const std::optional<size_t> steps = member.is_view ? 1 : count_steps(graph_, id);
    if (!steps || (member.is_view && member.is_result)) return false;
    size_t reads = 0;
    for (size_t slot = 0; !member.is_view && slot < node.inputs.size(); ++slot) {
      std::optional<StridedView> view = operand(node, slot);
      if (!view) return false;
      member.operands.push_back(std::move(*view));
      reads += !is_inline_constant(graph_.fact(node.inputs[slot]));
    }
    // A member that joins ends at least one of the group's reads from memory.
    const size_t all_reads = member.is_view ? reads_ : reads_ + reads - (id == root_ ? 0 : 1);
    if (steps_ + *steps + 1 > kernels::ElementProgram::kMaxSteps || all_reads > FusedElementwise::kMaxOperands ||
        results_ + member.is_result > FusedElementwise::kMaxOperands) {
      return false;
    }
    steps_ += *steps + member.is_result;
    reads_ = all_reads;
    results_ += member.is_result;
    members_.emplace(id, std::move(member));
    return true;
  }

  const Graph& graph_;
  NodeId root_;
  Dims shape_;
  std::map<NodeId, Member> members_;
  size_t steps_ = 0, reads_ = 0, results_ = 0;
  bool skips_copy_ = false;
};

/// A value of the program, and how the formula spells it.
struct Term {
  int value = 0;
  std::string text;
};

Patch Group::patch() const {
  FusedElementwise::Definition fused{.shape = shape_};
  Outlets inputs, results;
  std::vector<int> input_values;
  std::map<NodeId, Term> made;
  const auto read = [&](Outlet outlet, const StridedView& view) -> Term {
    const Fact& fact = graph_.fact(outlet);
    if (made.contains(outlet.node)) return made[outlet.node];
    if (is_inline_constant(fact)) {
      const auto constant = float(fact.value.doubles()[0]);
      return {fused.program.constant(constant), fmt::format("{}", constant)};
    }
    size_t at = 0;
    while (at < inputs.size() && (inputs[at] != view.source || fused.inputs[at] != view)) ++at;
    if (at == inputs.size()) {
      inputs.push_back(view.source);
      fused.inputs.push_back(view);
      input_values.push_back(fused.program.input(int(at)));
    }
    return {input_values[at], fmt::format("x{}", at)};
  };

  const auto compute = [&](NodeId id, const Member& member) -> Term {
    const Node& node = graph_.node(id);
    std::vector<int> operands;
    std::string text = node.op->name() + "(";
    for (size_t slot = 0; slot < node.inputs.size(); ++slot) {
      const Term term = read(node.inputs[slot], member.operands[slot]);
      operands.push_back(term.value);
      text += (slot == 0 ? "" : ", ") + term.text;
    }
    for (const auto& [key, value] : visible(node.op->attributes())) text += fmt::format(", {}={}", key, value.text());
    return {*ops::add_element_steps(fused.program, *node.op, graph_.input_facts(id), operands), text + ")"};
  };

  for (const auto& [id, member] : members_) {
    const Node& node = graph_.node(id);
    if (member.is_view && !made.contains(node.inputs[0].node)) continue;
    Term& term = made[id] = member.is_view ? made[node.inputs[0].node] : compute(id, member);
    if (member.is_result || graph_.uses({id, 0}) > 1) {
      const std::string name = member.is_result ? fmt::format("y{}", results.size()) : fmt::format("t{}", term.value);
      fused.formula +=
          fmt::format("{}{} = {}", fused.formula.empty() ? "" : "; ", name, std::exchange(term.text, name));
    }
    if (!member.is_result) continue;
    results.push_back({id, 0});
    fused.program.outputs.push_back(term.value);
    fused.results.emplace_back(node.outputs[0].fact.type, node.outputs[0].fact.shape);
  }

  Patch patch(graph_);
  const Outlets outputs = patch.add_all(make_op<FusedElementwise>(std::move(fused)), std::move(inputs));
  for (size_t port = results.size(); port-- > 0;) patch.replace(results[port], outputs[port]);
  return patch;
}

size_t fuse_all(Graph& graph) {
  graph.compact();  // so that ids give the running order
  std::vector<bool> taken(graph.size());
  std::vector<Group> groups;
  for (auto id = NodeId(graph.size()); id-- > 0;) {
    if (taken[id] || !count_steps(graph, id)) continue;
    if (Group group(graph, id, taken); group.pays()) groups.push_back(std::move(group));
  }
  for (const Group& group : groups) group.patch().apply(graph);
  return groups.size();
}

}  // namespace

Pass elementwise_fusion() { return {.name = "fuse-elementwise", .sweep = fuse_all}; }

}  // namespace tract
