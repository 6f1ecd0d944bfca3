#include "core/inspect/gates.h"

#include <algorithm>

#include "core/base/error.h"

namespace tract {
namespace {

constexpr int kMaxRounds = 5;

GatedLatency apply_gates(std::vector<Latency> latencies, const Gates& gates) {
  GatedLatency result{std::move(latencies)};
  const double median = result.latencies[0].median;
  result.is_too_slow = gates.max_latency_ms && median * 1e3 > *gates.max_latency_ms;
  if (!gates.max_regression_percent) return result;
  const auto others = std::span(result.latencies).subspan(1);
  if (!gates.baseline_seconds)
    result.reference = 1 + (std::ranges::min_element(others, {}, &Latency::median) - others.begin());
  result.reference_seconds = gates.baseline_seconds.value_or(result.latencies[result.reference].median);
  result.regression_percent = 100 * (median / result.reference_seconds - 1);
  result.has_regressed = result.regression_percent > *gates.max_regression_percent;
  return result;
}

}  // namespace

GatedLatency measure_with_gates(std::span<const Workload> workloads, const TimingOptions& timing, const Gates& gates) {
  return measure_callers_with_gates(one_caller_each(workloads), timing, gates);
}

GatedLatency measure_callers_with_gates(std::span<const Callers> subjects, const TimingOptions& timing,
                                        const Gates& gates) {
  if (subjects.empty()) fail<UsageError>("there is no workload to measure");
  if (gates.max_regression_percent && !gates.baseline_seconds && subjects.size() < 2)
    fail<UsageError>("a limit on regression needs a baseline or a second workload");
  GatedLatency best = apply_gates(measure_callers(subjects, timing), gates);
  int rounds = 1;
  for (; !best.holds() && rounds < kMaxRounds; ++rounds) {
    GatedLatency next = apply_gates(measure_callers(subjects, timing), gates);
    if (next.holds() || next.latencies[0].median < best.latencies[0].median) best = std::move(next);
  }
  best.rounds = rounds;
  return best;
}

}  // namespace tract
