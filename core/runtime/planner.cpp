#include "core/runtime/planner.h"

#include <algorithm>

#include "core/graph/analysis.h"
#include "core/graph/bodies.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/pool.h"
#include "core/runtime/fallback.h"
#include "core/runtime/program.h"
#include "core/runtime/recent.h"

namespace tract {
namespace {

// A decoder meets a few: its prompt and its steps, with one sequence or several.
constexpr size_t kRecentPrograms = 16;
constexpr size_t kRecentFixedPlans = 4;
// A larger body than this does real work. An assertion's has a few constants for its message.
constexpr size_t kMaxGuardNodes = 32;

bool has_open_sizes(const Graph& graph, const PlanOptions& options) {
  if (options.codegen.empty() || std::ranges::none_of(graph.input_facts(), holds_symbols)) return false;
  const auto is_settled = [](const Output& output) { return output.fact.type && output.fact.has_known_dims(); };
  return std::ranges::all_of(graph.order(),
                             [&](NodeId id) { return std::ranges::all_of(graph.node(id).outputs, is_settled); });
}

// The best lowering of windows and of bodies depends on their sizes.
bool is_lowered_by_size(const Node& node) {
  if (node.as<ops::Conv>() || node.as<ops::ConvTranspose>() || node.as<ops::Pool>()) return true;
  const auto works = [](const auto& body) {
    const auto has_floats = [&](NodeId id) {
      const auto is_float_tensor = [](const Output& output) { return is_float(output.fact.type.value_or(Type::F32)); };
      return !body->node(id).inputs.empty() && std::ranges::any_of(body->node(id).outputs, is_float_tensor);
    };
    return body->size() > kMaxGuardNodes || std::ranges::any_of(body->order(), has_floats);
  };
  return std::ranges::any_of(nested_bodies(*node.op), works);
}

bool gains_from_fixed_sizes(const Graph& graph, const Bindings& fixed) {
  const auto stays_open = [&](Outlet input) { return holds_symbols(graph.fact(input).bind(fixed)); };
  return std::ranges::any_of(graph.order(), [&](NodeId id) {
    return is_lowered_by_size(graph.node(id)) && std::ranges::any_of(graph.node(id).inputs, stays_open);
  });
}

SizePattern pattern_of(const Bindings& sizes) {
  SizePattern pattern;
  std::map<int64_t, const std::string*> first_of_size;
  for (const auto& [symbol, size] : sizes) {
    if (size == 1) {
      pattern.fixed.emplace(symbol, size);
    } else if (const auto [first, is_new] = first_of_size.try_emplace(size, &symbol); !is_new) {
      pattern.equal.emplace(symbol, *first->second);
    }
  }
  return pattern;
}

}  // namespace

struct Planner::OpenProgram {
  SizePattern pattern;
  /// Null if each shape of the pattern gets a program of its own.
  std::shared_ptr<const Program> program;
  std::shared_ptr<const Plan> latest;
};

Planner::Planner(Graph graph, PlanOptions options)
    : graph_(std::move(graph)), options_(std::move(options)), has_open_sizes_(has_open_sizes(graph_, options_)) {}

Planner::~Planner() = default;

std::shared_ptr<const Plan> Planner::plan_for(const Facts& inputs) const {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<const Plan> plan = has_open_sizes_ ? bound_plan(inputs) : nullptr;
  return plan ? plan : fixed_plan(inputs);
}

std::shared_ptr<const Plan> Planner::bound_plan(const Facts& inputs) const {
  const Bindings sizes = match_inputs(graph_, inputs);
  const auto is_zero = [](const auto& binding) { return binding.second == 0; };
  if (std::ranges::any_of(sizes, is_zero) || (options_.fallback && options_.fallback->is_needed(sizes))) return nullptr;
  OpenProgram& open = program_for(pattern_of(sizes));
  std::shared_ptr<const Plan> plan = open.program ? Plan::bind(open.program, sizes, open.latest.get()) : nullptr;
  if (plan) open.latest = plan;
  return plan;
}

Planner::OpenProgram& Planner::program_for(const SizePattern& pattern) const {
  if (OpenProgram* known = use_again(programs_, [&](const OpenProgram& open) { return open.pattern == pattern; }))
    return *known;
  OpenProgram open{pattern};
  const auto stays_open = [&](const Fact& input) { return holds_symbols(input.bind(pattern.fixed)); };
  if (std::ranges::any_of(graph_.input_facts(), stays_open) && !gains_from_fixed_sizes(graph_, pattern.fixed)) {
    try {
      open.program = std::make_shared<const Program>(graph_, pattern, options_);
    } catch (const Error&) {
      open.program = nullptr;  // a program for the real sizes fails with a clearer message
    }
  }
  return add_recent(programs_, std::move(open), kRecentPrograms);
}

std::shared_ptr<const Plan> Planner::fixed_plan(const Facts& inputs) const {
  if (const FixedPlan* known = use_again(fixed_plans_, [&](const FixedPlan& fixed) { return fixed.inputs == inputs; }))
    return known->plan;
  FixedPlan fixed{inputs, std::make_shared<const Plan>(graph_, inputs, options_)};
  return add_recent(fixed_plans_, std::move(fixed), kRecentFixedPlans).plan;
}

}  // namespace tract
