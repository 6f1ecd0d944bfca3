#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

namespace tract {

/// Runs that many iterations of what is timed.
using Workload = std::function<void(int64_t iterations)>;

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
};

/// Warms the workloads up and times them in alternating slices, so that all meet the same machine.
std::vector<Latency> measure(std::span<const Workload> workloads, const TimingOptions& options);

}  // namespace tract
