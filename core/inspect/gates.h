#pragma once

#include "core/inspect/timing.h"

namespace tract {

/// Bounds on the median latency of the first of some workloads.
struct Gates {
  std::optional<double> max_latency_ms;
  /// Over the baseline, or without one, over the fastest of the other workloads.
  std::optional<double> max_regression_percent;
  std::optional<double> baseline_seconds;
};

struct GatedLatency {
  bool holds() const { return !is_too_slow && !has_regressed; }

  /// One per workload.
  std::vector<Latency> latencies;
  bool is_too_slow = false, has_regressed = false;
  /// What the regression is measured from, and how much slower the first workload is.
  double reference_seconds = 0, regression_percent = 0;
  /// Without a baseline, the workload whose median that is.
  size_t reference = 0;
  /// How often the measurement was made; more than once only to confirm that a gate fails.
  int rounds = 0;
};

/// As `measure`. Noise only ever slows a run down, so a gate fails only if five measurements all say so.
GatedLatency measure_with_gates(std::span<const Workload> workloads, const TimingOptions& timing, const Gates& gates);
GatedLatency measure_callers_with_gates(std::span<const Callers> subjects, const TimingOptions& timing,
                                        const Gates& gates);

}  // namespace tract
