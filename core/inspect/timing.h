#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

namespace tract {

/// Runs that many iterations of what is timed.
using Workload = std::function<void(int64_t iterations)>;

/// Workloads that run at once, each on a thread of its own.
using Callers = std::vector<Workload>;

/// How long to warm up and to measure. Of a time and a number of loops, the first that is reached ends the phase.
struct TimingOptions {
  std::optional<double> max_ms, warmup_ms;
  std::optional<int64_t> max_loops, warmup_loops;
};

/// Of one iteration, in seconds.
struct Latency {
  double min = 0, median = 0, mean = 0, p90 = 0, p99 = 0, max = 0, stddev = 0;
  int64_t iterations = 0;
  /// The iterations between two readings of the clock. The percentiles are those of such batches.
  int64_t batch = 1;
  /// The CPU time of all the process's threads.
  double cpu = 0;
  /// The iterations that all callers together finished in a second.
  double per_second = 0;
  /// Of each turn that it took with other workloads. See speedup.h.
  std::vector<double> slice_medians;
};

/// Warms the workloads up and times them in alternating slices, so that all meet the same machine.
std::vector<Latency> measure(std::span<const Workload> workloads, const TimingOptions& options);
/// The same for groups of callers, whose iterations count together.
std::vector<Latency> measure_callers(std::span<const Callers> subjects, const TimingOptions& options);
/// The workloads must outlive the result.
std::vector<Callers> one_caller_each(std::span<const Workload> workloads);

}  // namespace tract
