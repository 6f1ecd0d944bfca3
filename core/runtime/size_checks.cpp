#include "core/runtime/size_checks.h"

#include <algorithm>
#include <set>

#include "core/graph/infer.h"
#include "core/ops/math/unary.h"

namespace tract {
namespace {

bool needs_check(const Graph& graph, const Node& node) {
  const auto is_open = [&](Outlet input) { return holds_symbols(graph.fact(input)); };
  // A body is checked by its own plan, if it runs.
  return node.op->bodies().empty() && !node.as<ops::Unary>() && std::ranges::any_of(node.inputs, is_open);
}

bool agrees(const Fact& claimed, const Fact& found) {
  const auto is_kept = [](const Dim& claim, const Dim& dim) { return !claim.is_known() || claim == dim; };
  if (claimed.shape && !(found.shape && std::ranges::equal(*claimed.shape, *found.shape, is_kept))) return false;
  return !claimed.value || !found.value || claimed.value == found.value;
}

}  // namespace

SizeChecks::SizeChecks(const Graph& graph, OpenFacts& open_facts) {
  std::set<std::string> seen;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph.node(id);
    if (!needs_check(graph, node) || !seen.insert(open_facts.signature(graph, node)).second) continue;
    const auto operand = [&](const Fact& fact) {
      return Operand{open_facts.add(fact), may_decide_shapes(fact.value) ? fact : Fact(fact.type, fact.shape)};
    };
    Check& check = checks_.emplace_back(Check{node.op});
    for (const Outlet input : node.inputs) check.in.push_back(operand(graph.fact(input)));
    for (const Output& output : node.outputs) check.out.push_back(operand(output.fact));
  }
}

bool SizeChecks::passes(const Check& check, const Facts& bound) {
  const auto fact_of = [&](const Operand& operand) -> const Fact& {
    return operand.open == OpenFacts::kClosed ? operand.closed : bound[operand.open];
  };
  try {
    const Facts found =
        infer(*check.op, check.in.size(), [&](size_t slot) -> const Fact& { return fact_of(check.in[slot]); });
    return std::ranges::equal(check.out, found, agrees, fact_of);
  } catch (const Error&) {
    return false;
  }
}

bool SizeChecks::hold(const Facts& bound, const std::vector<bool>& changed) const {
  const auto has_changed = [&](const Operand& operand) {
    return operand.open != OpenFacts::kClosed && changed[operand.open];
  };
  return std::ranges::all_of(checks_, [&](const Check& check) {
    const bool is_due = std::ranges::any_of(check.in, has_changed) || std::ranges::any_of(check.out, has_changed);
    return !is_due || passes(check, bound);
  });
}

}  // namespace tract
