#include "core/inspect/benchmark.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/data/batching.h"

namespace tract {
namespace {

// Enough for the times to be those of the data, and quick to read.
constexpr int64_t kMaxTimedSamples = 256;
constexpr size_t kMaxTimedBytes = 64 << 20;

// The first samples, in whole batches.
std::vector<Tensors> first_batches(DataSet& data, std::vector<std::string>& notes) {
  const Batching batching(data);
  const int64_t size = data.options().batch.value_or(1);
  std::vector<DataSample> samples;
  size_t bytes = 0;
  std::vector<std::string> bad;
  while (std::ssize(samples) % size != 0 || (std::ssize(samples) < kMaxTimedSamples && bytes < kMaxTimedBytes)) {
    const std::optional<SampleRecord> record = data.next();
    if (!record) break;
    DataSample sample = data.decode(*record);
    if (sample.error) {
      bad.push_back(fmt::format("{}: {}", data.describe(sample.id), sample.error->message()));
      continue;
    }
    for (const Tensor& input : sample.runs[0]) bytes += input.byte_size();
    samples.push_back(std::move(sample));
  }
  std::vector<Tensors> runs;
  for (const DataSample& sample : size == 1 ? std::span(samples) : std::span<DataSample>())
    runs.insert(runs.end(), sample.runs.begin(), sample.runs.end());
  for (const std::vector<DataSample*>& batch : batching.group(samples)) {
    if (size > 1 && std::ssize(batch) == size) runs.push_back(batching.stack(batch));
  }
  if (runs.empty()) fail("the data set has no {} of one shape to time", counted(size, "sample"));
  notes = data.notes();
  if (!bad.empty())
    notes.push_back(fmt::format("left out {}, such as {}", counted(std::ssize(bad), "bad sample"), bad[0]));
  notes.push_back(fmt::format("the runs go through {} of the data set in turn; decoding is not timed",
                              counted(size == 1 ? std::ssize(samples) : std::ssize(runs) * size, "sample")));
  return runs;
}

FedModel fed_by_data_set(const std::shared_ptr<const ModelFile>& file, const BenchOptions& options) {
  if (options.run.pulse) fail<UsageError>("a data set cannot be timed with --pulse; give one sample");
  DataSet data(file, options.model, options.values, options.data);
  FedModel model{data.model()};
  options.run.arithmetic().check(model.graph);
  model.values.runs = first_batches(data, model.values.notes);
  narrow_to_values(model, model.values, options.run);
  return model;
}

// The first dim of the first input, if an output may have it too. Otherwise that dim is no batch.
int64_t batch_size(const Graph& graph, const Tensors& inputs) {
  if (inputs.empty() || inputs[0].rank() == 0) return 1;
  const int64_t size = inputs[0].dim(0);
  const auto may_have_it = [&](const NamedOutlet& output) {
    const Fact& fact = graph.fact(output.outlet);
    return fact.rank() != 0 && fact.dim(0).integer().value_or(size) == size;
  };
  return std::ranges::any_of(graph.outputs(), may_have_it) ? size : 1;
}

}  // namespace

Benchmark::Benchmark(FileOpener open_file, const ModelOptions& options, const RunOptions& run,
                     const ValueOptions& values)
    : Benchmark(open_file, BenchOptions{options, run, values}) {}

Benchmark::Benchmark(FileOpener open_file, const BenchOptions& options)
    : options_(options.run.with_defaults(options.model.limits, options.model.op_seed)) {
  if (options.concurrency < 1 && options.concurrency) fail<UsageError>("there has to be at least one caller");
  options_.threads = options.thread_count();
  const OptionScope of_model = options.model.in_force(), of_run = options_.in_force();
  const Stopwatch clock;
  const std::vector<Tensors> runs = load(open_file, options);
  repeaters_.push_back(executions_[0].repeater(runs));
  timed.load_seconds = clock.seconds();
  iterate(1);
  timed.first_run_seconds = clock.seconds() - timed.load_seconds;
  iterate(1);  // the second run stores the packed weights, so it belongs to no steady state
  timed.callers = options.concurrency;
  for (int64_t caller = 1; caller < timed.callers; ++caller) {
    repeaters_.push_back(executions_.emplace_back(executions_[0].for_another_caller()).repeater(runs));
    iterate(caller, 1);
  }
  if (options_.pulse) pass_delay(executions_[0].pulsed_for(runs[0]));
}

// The parsed file is let go before the weights are packed, as it is when a `Runnable` outlives its `Model`.
std::vector<Tensors> Benchmark::load(FileOpener open_file, const BenchOptions& options) {
  const ValueOptions& values = options.values;
  const auto file = open_file();
  FedModel model = names_data_set(options.model, values, options.data)
                       ? fed_by_data_set(file, options)
                       : feed_model(file, options.model, options.run, values, open_bundle(values.bundle, *file).get(),
                                    Draw::IfNoneGiven);
  notes = model.values.notes;
  const Tensors& first = model.values.runs[0];
  for (size_t i = 0; i < first.size(); ++i)
    timed.inputs.emplace_back(model.graph.inputs()[i].name, Fact::like(first[i]));
  timed.items = options.data.batch.value_or(batch_size(model.graph, first));
  executions_.emplace_back(std::move(model.graph), options_);
  return std::move(model.values.runs);
}

void Benchmark::iterate(size_t caller, int64_t count) const {
  const OptionScope scope = options_.in_force();
  const std::function<void()>& repeat = repeaters_[caller];
  for (int64_t i = 0; i < count; ++i) repeat();
}

Workload Benchmark::workload() const { return callers()[0]; }

Callers Benchmark::callers() const {
  Callers all;
  for (size_t caller = 0; caller < repeaters_.size(); ++caller)
    all.emplace_back([this, caller](int64_t count) { iterate(caller, count); });
  return all;
}

Latency Benchmark::measure(const TimingOptions& timing) const {
  return measure_callers(std::vector<Callers>{callers()}, timing)[0];
}

Profile Benchmark::profile(double seconds, size_t max_runs) {
  const OptionScope scope = options_.in_force();
  return take_profile(executions_[0].session(), repeaters_[0], seconds, max_runs);
}

// A loop is idle while its delay lasts, so the steady state comes after that.
void Benchmark::pass_delay(const PulsedGraph& pulsed) {
  timed.pulse = timed.items = pulsed.lead().frames;
  for (size_t i = 0; i < timed.inputs.size(); ++i)
    timed.inputs[i].second = pulsed.graph.fact(pulsed.graph.inputs()[i].outlet);
  for (size_t caller = 0; caller < repeaters_.size(); ++caller) iterate(caller, pulsed.latency() / *timed.pulse);
}

}  // namespace tract
