#include "core/runtime/runner.h"

#include <algorithm>

#include "core/runtime/planner.h"
#include "core/runtime/recent.h"

namespace tract {
namespace {

constexpr size_t kRecentShapes = 4;

Facts facts_of(const Tensors& tensors) {
  Facts facts;
  for (const Tensor& tensor : tensors) facts.push_back(Fact::like(tensor));
  return facts;
}

}  // namespace

struct Runner::Entry {
  std::vector<std::pair<Type, Shape>> inputs;
  std::shared_ptr<const Plan> plan;
  /// Null if a later shape took it over.
  std::unique_ptr<State> state;
  bool came_back = false;
};

Runner::Runner(Graph graph, PlanOptions options, Session& session)
    : Runner(std::make_shared<const Planner>(std::move(graph), std::move(options)), session) {}

Runner::Runner(std::shared_ptr<const Planner> planner, Session& session)
    : planner_(std::move(planner)), session_(session) {}

Runner::~Runner() = default;

const Graph& Runner::graph() const { return planner_->graph(); }

State& Runner::state_for(const Tensors& inputs) {
  const auto fits = [](const auto& key, const Tensor& input) {
    return key.first == input.type() && key.second == input.shape();
  };
  if (Entry* known = use_again(recent_, [&](const Entry& e) { return std::ranges::equal(e.inputs, inputs, fits); })) {
    known->came_back = true;
    if (!known->state) known->state = std::make_unique<State>(known->plan, session_);
    return *known->state;
  }
  Entry entry{{}, planner_->plan_for(facts_of(inputs))};
  for (const Tensor& input : inputs) entry.inputs.emplace_back(input.type(), input.shape());
  entry.state = spare_state(entry.plan->program(), inputs);
  if (recent_.size() == kRecentShapes) recent_.front().state.reset();  // before more memory is taken
  if (entry.state) {
    entry.state->rebind(entry.plan);
  } else {
    entry.state = std::make_unique<State>(entry.plan, session_);
  }
  return *add_recent(recent_, std::move(entry), kRecentShapes).state;
}

// The latest is the likeliest to be in cache. A decoder feeds its outputs back, and so takes turns with two states.
std::unique_ptr<State> Runner::spare_state(const Program& program, const Tensors& inputs) {
  for (size_t i = recent_.size(); i-- > 0;) {
    Entry& entry = recent_[i];
    const bool is_spare = !entry.came_back || (i == 0 && recent_.size() == kRecentShapes);
    if (is_spare && entry.state && &entry.plan->program() == &program && !entry.state->holds_any(inputs))
      return std::move(entry.state);
  }
  return nullptr;
}

Tensors run_once(const Graph& graph, const Tensors& inputs, const PlanOptions& options) {
  Session session;
  State state(std::make_shared<const Plan>(graph, facts_of(inputs), options), session);
  Tensors outputs;
  for (const Tensor& output : state.run(inputs)) outputs.push_back(output.owned());
  return outputs;
}

}  // namespace tract
