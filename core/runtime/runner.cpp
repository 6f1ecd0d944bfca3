#include "core/runtime/runner.h"

#include <algorithm>

namespace tract {
namespace {

constexpr size_t kCachedPlans = 4;

Facts facts_of(const Tensors& tensors) {
  Facts facts;
  for (const Tensor& tensor : tensors) facts.push_back(Fact::like(tensor));
  return facts;
}

}  // namespace

struct Runner::Entry {
  std::vector<std::pair<Type, Shape>> inputs;
  State state;
};

Runner::Runner(Graph graph, PlanOptions options, Session& session)
    : Runner(std::make_shared<const Graph>(std::move(graph)), std::move(options), session) {}

Runner::Runner(std::shared_ptr<const Graph> graph, PlanOptions options, Session& session)
    : graph_(std::move(graph)), options_(std::move(options)), session_(session) {}

Runner::~Runner() = default;

State& Runner::state_for(const Tensors& inputs) {
  const auto fits = [](const auto& key, const Tensor& input) {
    return key.first == input.type() && key.second == input.shape();
  };
  const auto found =
      std::ranges::find_if(cache_, [&](const auto& entry) { return std::ranges::equal(entry->inputs, inputs, fits); });
  if (found != cache_.end()) {
    std::rotate(found, found + 1, cache_.end());
    return cache_.back()->state;
  }
  if (cache_.size() == kCachedPlans) cache_.erase(cache_.begin());
  auto plan = std::make_shared<const Plan>(*graph_, facts_of(inputs), options_);
  Entry& entry = *cache_.emplace_back(std::make_unique<Entry>(Entry{{}, State(std::move(plan), session_)}));
  for (const Tensor& input : inputs) entry.inputs.emplace_back(input.type(), input.shape());
  return entry.state;
}

Tensors run_once(const Graph& graph, const Tensors& inputs, const PlanOptions& options) {
  Session session;
  State state(std::make_shared<const Plan>(graph, facts_of(inputs), options), session);
  Tensors outputs;
  for (const Tensor& output : state.run(inputs)) outputs.push_back(output.owned());
  return outputs;
}

}  // namespace tract
