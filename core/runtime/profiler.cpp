#include "core/runtime/profiler.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace tract {
namespace {

constexpr size_t kTracedRuns = 10;
constexpr size_t kMaxEvents = 200'000;

Facts constant_facts(const Tensors& tensors) {
  Facts facts;
  for (const Tensor& tensor : tensors) facts.push_back(Fact::constant(tensor));
  return facts;
}

int64_t element_count(const Tensors& tensors) {
  int64_t count = 0;
  for (const Tensor& tensor : tensors) count += tensor.size();
  return count;
}

double cost_of_reading(const Stopwatch& clock) {
  std::vector<double> costs(101);
  for (double& cost : costs) {
    const double start = clock.seconds();
    cost = clock.seconds() - start;
  }
  return quantile(costs, 0.5);
}

class Profiler : public Observer {
 public:
  explicit Profiler(Session& session) : session_(session), displaced_(std::exchange(session.observer, this)) {}
  ~Profiler() override { session_.observer = displaced_; }

  void before(const Node& node) override {
    const double arrival = clock_.seconds();
    open_.push_back({step_of(node), arrival});
    open_.back().start = clock_.seconds();
  }

  void after(const Node& node, const Tensors& in, const Tensors& out) override {
    const double end = clock_.seconds();
    const OpenCall call = open_.back();
    open_.pop_back();
    Tally& tally = tallies_[call.step];
    Profile::Step& step = profile_.steps[call.step];
    tally.seconds.resize(profile_.runs + 1);
    tally.seconds.back() += end - call.start - call.nested - clock_cost_;
    if (const int64_t elements = element_count(in); std::exchange(tally.elements, elements) != elements) {
      tally.multiply_adds = node.op->multiply_adds(constant_facts(in), constant_facts(out)).integer().value_or(0);
      if (!out.empty()) step.result = Fact::like(out[0]);
    }
    ++step.calls;
    if (call.nested == 0) step.multiply_adds += double(tally.multiply_adds);
    if (profile_.runs < kTracedRuns && profile_.events.size() < kMaxEvents)
      profile_.events.push_back({call.step, call.start, end - call.start});
    if (!open_.empty()) open_.back().nested += clock_.seconds() - call.arrival + clock_cost_;
  }

  Profile measure(FunctionRef<void()> run, double seconds, size_t max_runs) {
    do {
      run();
    } while (++profile_.runs < max_runs && clock_.seconds() < seconds);
    for (size_t i = 0; i < tallies_.size(); ++i) {
      Profile::Step& step = profile_.steps[i];
      tallies_[i].seconds.resize(profile_.runs);
      step.seconds = std::max(quantile(std::move(tallies_[i].seconds), 0.5), 0.0);
      step.calls /= double(profile_.runs);
      step.multiply_adds /= double(profile_.runs);
    }
    return std::move(profile_);
  }

 private:
  struct OpenCall {
    size_t step;
    double arrival, start = 0;
    /// The time of nested steps, and of observing them.
    double nested = 0;
  };
  struct Tally {
    /// One per run.
    std::vector<double> seconds;
    /// The size of the inputs for which the cost of a call was last worked out.
    int64_t elements = -1;
    int64_t multiply_adds = 0;
  };

  size_t step_of(const Node& node) {
    const std::optional<size_t> holder = open_.empty() ? std::nullopt : std::optional(open_.back().step);
    // A body's plan may be replaced while it runs, and another node take its address; hence the name.
    const auto [place, is_new] = steps_.try_emplace({holder, &node, node.name}, tallies_.size());
    if (!is_new) return place->second;
    // The plan for another shape has nodes of its own. They take over the steps that this run has not called.
    std::vector<size_t>& namesakes = namesakes_[{holder, node.name, node.op->name()}];
    const auto idle =
        std::ranges::find_if(namesakes, [&](size_t step) { return tallies_[step].seconds.size() <= profile_.runs; });
    if (idle != namesakes.end()) return place->second = *idle;
    namesakes.push_back(place->second);
    const auto is_namesake = [&](const auto& origin) { return origin->name == node.name; };
    const bool keeps_name = node.origins.empty() || std::ranges::any_of(node.origins, is_namesake);
    profile_.steps.push_back({keeps_name ? node.name : node.origins[0]->name, node.op->name(),
                              visible(node.op->attributes()), node.origins, Fact(), holder});
    tallies_.emplace_back();
    return place->second;
  }

  Session& session_;
  Observer* displaced_;
  Stopwatch clock_;
  double clock_cost_ = cost_of_reading(clock_);
  Profile profile_;
  std::vector<Tally> tallies_;
  std::map<std::tuple<std::optional<size_t>, const Node*, std::string>, size_t> steps_;
  std::map<std::tuple<std::optional<size_t>, std::string, std::string>, std::vector<size_t>> namesakes_;
  std::vector<OpenCall> open_;
};

}  // namespace

double Profile::seconds() const {
  double total = 0;
  for (const Step& step : steps) total += step.seconds;
  return total;
}

Profile take_profile(Session& session, FunctionRef<void()> run, double seconds, size_t max_runs) {
  return Profiler(session).measure(run, seconds, max_runs);
}

double quantile(std::vector<double> values, double share) {
  const double position = share * double(values.size() - 1);
  const auto below = values.begin() + ptrdiff_t(position);
  std::nth_element(values.begin(), below, values.end());
  const double above = below + 1 == values.end() ? *below : *std::min_element(below + 1, values.end());
  return *below + (above - *below) * (position - double(below - values.begin()));
}

}  // namespace tract
