#pragma once

#include "core/inspect/timing.h"
#include "core/model/execution.h"
#include "core/pulse/pulse.h"
#include "core/runtime/profiler.h"

namespace tract {

/// The figures of one model.
struct Timed {
  std::string model;
  std::vector<std::pair<std::string, Fact>> inputs;
  /// Set if an iteration is one pulse of that many frames.
  std::optional<int64_t> pulse;
  double load_seconds = 0, first_run_seconds = 0;
  Latency latency;
};

/// A model that is loaded and in its steady state, ready to be measured. Inputs are drawn if none is given.
class Benchmark {
 public:
  explicit Benchmark(const std::string& path, const ModelOptions& options = {}, const RunOptions& run = {},
                     const ValueOptions& values = {});
  /// `open_file` is timed as part of the load.
  Benchmark(FunctionRef<std::shared_ptr<const ModelFile>()> open_file, const ModelOptions& options,
            const RunOptions& run, const ValueOptions& values);
  Benchmark(const Benchmark&) = delete;

  /// Runs the model, or one pulse of it, that many times.
  void iterate(int64_t count) const;
  /// For timing several models side by side. The benchmark must outlive it.
  Workload workload() const;
  /// Warms up, and times the steady state.
  Latency measure(const TimingOptions& timing = {}) const;
  /// In runs of its own, since watching each step slows a run down.
  Profile profile(double seconds, size_t max_runs = 1000);

  /// Notes on inputs that were drawn or defaulted, and on symbols that were bound.
  std::vector<std::string> notes;
  /// Its model and latency are for the caller to fill in.
  Timed timed;

 private:
  void pass_delay(const PulsedGraph& pulsed);

  RunOptions options_;
  std::optional<Execution> execution_;
  std::function<void()> repeat_;
};

}  // namespace tract
