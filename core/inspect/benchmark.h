#pragma once

#include <deque>

#include "core/inspect/bench_options.h"
#include "core/inspect/timing.h"
#include "core/model/execution.h"
#include "core/pulse/pulse.h"
#include "core/runtime/profiler.h"

namespace tract {

/// The figures of one model.
struct Timed {
  /// By the median; with concurrent callers, by the runs that they finished.
  double items_per_second() const { return double(items) * (callers ? latency.per_second : 1 / latency.median); }

  std::string model;
  std::vector<std::pair<std::string, Fact>> inputs;
  /// Set if an iteration is one pulse of that many frames.
  std::optional<int64_t> pulse;
  double load_seconds = 0, first_run_seconds = 0;
  Latency latency;
  /// In one iteration: the size of the batch, or the frames of a pulse.
  int64_t items = 1;
  /// See `BenchOptions::concurrency`.
  std::optional<int64_t> callers;
};

/// A model that is loaded and in its steady state, ready to be measured. Inputs are drawn if none is given.
class Benchmark {
 public:
  using FileOpener = FunctionRef<std::shared_ptr<const ModelFile>()>;

  explicit Benchmark(const std::string& path, const ModelOptions& options = {}, const RunOptions& run = {},
                     const ValueOptions& values = {});
  /// `open_file` is timed as part of the load.
  Benchmark(FileOpener open_file, const ModelOptions& options, const RunOptions& run, const ValueOptions& values);
  /// Of a data set, the iterations go through the first samples in turn.
  Benchmark(FileOpener open_file, const BenchOptions& options);
  Benchmark(const Benchmark&) = delete;

  /// Runs the model, or one pulse of it, that many times.
  void iterate(int64_t count) const { iterate(0, count); }
  /// For timing several models side by side. The benchmark must outlive it.
  Workload workload() const;
  /// The same for each concurrent caller.
  Callers callers() const;
  /// Warms up, and times the steady state.
  Latency measure(const TimingOptions& timing = {}) const;
  /// In runs of its own, since watching each step slows a run down.
  Profile profile(double seconds, size_t max_runs = 1000);

  /// Notes on inputs that were drawn or defaulted, and on symbols that were bound.
  std::vector<std::string> notes;
  /// Its model and latency are for the caller to fill in.
  Timed timed;

 private:
  std::vector<Tensors> load(FileOpener open_file, const BenchOptions& options);
  void iterate(size_t caller, int64_t count) const;
  void pass_delay(const PulsedGraph& pulsed);

  RunOptions options_;
  // One of each per caller.
  std::deque<Execution> executions_;
  std::vector<std::function<void()>> repeaters_;
};

}  // namespace tract
