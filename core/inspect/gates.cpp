#include "core/inspect/gates.h"

#include "core/base/error.h"

namespace tract {
namespace {

constexpr int kMaxRounds = 5;

GatedLatency apply_gates(std::vector<Latency> latencies, const Gates& gates) {
  GatedLatency result{std::move(latencies)};
  const double median = result.latencies[0].median;
  result.is_too_slow = gates.max_latency_ms && median * 1e3 > *gates.max_latency_ms;
  if (!gates.max_regression_percent) return result;
  result.reference_seconds = gates.baseline_seconds ? *gates.baseline_seconds : result.latencies[1].median;
  result.regression_percent = 100 * (median / result.reference_seconds - 1);
  result.has_regressed = result.regression_percent > *gates.max_regression_percent;
  return result;
}

}  // namespace

GatedLatency measure_with_gates(std::span<const Workload> workloads, const TimingOptions& timing, const Gates& gates) {
  if (workloads.empty()) fail<UsageError>("there is no workload to measure");
  if (gates.max_regression_percent && !gates.baseline_seconds && workloads.size() < 2)
    fail<UsageError>("a limit on regression needs a baseline or a second workload");
  GatedLatency best = apply_gates(measure(workloads, timing), gates);
  int rounds = 1;
  for (; !best.holds() && rounds < kMaxRounds; ++rounds) {
    GatedLatency next = apply_gates(measure(workloads, timing), gates);
    if (next.holds() || next.latencies[0].median < best.latencies[0].median) best = std::move(next);
  }
  best.rounds = rounds;
  return best;
}

}  // namespace tract
