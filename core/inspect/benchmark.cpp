#include "core/inspect/benchmark.h"

namespace tract {

Benchmark::Benchmark(FunctionRef<std::shared_ptr<const ModelFile>()> open_file, const ModelOptions& options,
                     const RunOptions& run, const ValueOptions& values)
    : options_(run.with_defaults(options.limits, options.op_seed)) {
  const OptionScope of_model = options.in_force(), of_run = options_.in_force();
  const Stopwatch clock;
  // The parsed file is let go before the weights are packed, as it is when a `Runnable` outlives its `Model`.
  const std::vector<Tensors> runs = [&] {
    const auto file = open_file();
    FedModel model = feed_model(file, options, run, values, open_bundle(values.bundle, *file).get(), Draw::IfNoneGiven);
    notes = model.values.notes;
    const Tensors& first = model.values.runs[0];
    for (size_t i = 0; i < first.size(); ++i)
      timed.inputs.emplace_back(model.graph.inputs()[i].name, Fact::like(first[i]));
    execution_.emplace(std::move(model.graph), options_);
    return std::move(model.values.runs);
  }();
  repeat_ = execution_->repeater(runs);
  timed.load_seconds = clock.seconds();
  iterate(1);
  timed.first_run_seconds = clock.seconds() - timed.load_seconds;
  iterate(1);  // the second run stores the packed weights, so it belongs to no steady state
  if (run.pulse) pass_delay(execution_->pulsed_for(runs[0]));
}

void Benchmark::iterate(int64_t count) const {
  const OptionScope scope = options_.in_force();
  for (int64_t i = 0; i < count; ++i) repeat_();
}

Workload Benchmark::workload() const {
  return [this](int64_t count) { iterate(count); };
}

Latency Benchmark::measure(const TimingOptions& timing) const {
  return tract::measure(std::vector{workload()}, timing)[0];
}

Profile Benchmark::profile(double seconds, size_t max_runs) {
  const OptionScope scope = options_.in_force();
  return take_profile(execution_->session(), repeat_, seconds, max_runs);
}

// A loop is idle while its delay lasts, so the steady state comes after that.
void Benchmark::pass_delay(const PulsedGraph& pulsed) {
  timed.pulse = pulsed.lead().frames;
  for (size_t i = 0; i < timed.inputs.size(); ++i)
    timed.inputs[i].second = pulsed.graph.fact(pulsed.graph.inputs()[i].outlet);
  iterate(pulsed.latency() / *timed.pulse);
}

}  // namespace tract
