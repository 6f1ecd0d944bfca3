#include "core/inspect/timing.h"

#include <algorithm>
#include <cmath>

#include "core/runtime/profiler.h"

namespace tract {
namespace {

constexpr double kDefaultSeconds = 1;
constexpr double kDefaultWarmupSeconds = 0.1;
constexpr int64_t kMinDefaultLoops = 5;
// Some hundreds of times what it costs to read the clock.
constexpr double kMinSampleSeconds = 10e-6;
// Long enough to refill the caches that the other workload emptied, and short beside a machine's moods.
constexpr double kSliceSeconds = 0.025;
constexpr size_t kMaxSamples = 1 << 20;

struct Limit {
  double seconds;
  int64_t loops;
  int64_t least_loops;
};

Limit limit_of(std::optional<double> ms, std::optional<int64_t> loops, int64_t least_loops) {
  return {ms ? *ms / 1e3 : INFINITY, loops.value_or(INT64_MAX), least_loops};
}

class Sampler {
 public:
  Sampler(const Workload& workload, Limit limit, int64_t batch) : workload_(workload), limit_(limit), batch_(batch) {}

  bool is_done() const {
    return loops_ >= limit_.least_loops && (loops_ >= limit_.loops || seconds_ >= limit_.seconds);
  }

  void run_slice() {
    const double until = seconds_ + kSliceSeconds;
    while (!is_done() && seconds_ < until) {
      const int64_t count = std::min(batch_, limit_.loops - loops_);
      const Stopwatch clock;
      workload_(count);
      const double elapsed = clock.seconds();
      loops_ += count;
      seconds_ += elapsed;
      keep(elapsed / double(count));
      // A batch that was sized while the caches were cold grows, and never shrinks for one slow sample.
      if (elapsed < kMinSampleSeconds) batch_ *= 2;
    }
  }

  int64_t batch() const { return batch_; }

  Latency latency() const {
    const double mean = seconds_ / double(loops_);
    double squares = 0;
    for (const double sample : samples_) squares += (sample - mean) * (sample - mean);
    return {.min = least_,
            .median = quantile(samples_, 0.5),
            .mean = std::clamp(mean, least_, greatest_),
            .p90 = quantile(samples_, 0.9),
            .p99 = quantile(samples_, 0.99),
            .max = greatest_,
            .stddev = std::sqrt(squares / double(std::max<size_t>(samples_.size() - 1, 1))),
            .iterations = loops_,
            .batch = std::min(batch_, loops_)};
  }

 private:
  // A very long run keeps every second sample, then every fourth, so that its memory stays flat.
  void keep(double sample) {
    least_ = std::min(least_, sample);
    greatest_ = std::max(greatest_, sample);
    if (seen_++ % thinning_ == 0) samples_.push_back(sample);
    if (samples_.size() < kMaxSamples) return;
    for (size_t i = 0; i < kMaxSamples / 2; ++i) samples_[i] = samples_[2 * i];
    samples_.resize(kMaxSamples / 2);
    thinning_ *= 2;
  }

  const Workload& workload_;
  Limit limit_;
  int64_t batch_;
  int64_t loops_ = 0, seen_ = 0, thinning_ = 1;
  double seconds_ = 0, least_ = INFINITY, greatest_ = 0;
  std::vector<double> samples_;
};

}  // namespace

std::vector<Latency> measure(std::span<const Workload> workloads, const TimingOptions& options) {
  const Limit limit = options.max_ms || options.max_loops ? limit_of(options.max_ms, options.max_loops, 1)
                                                          : Limit{kDefaultSeconds, INT64_MAX, kMinDefaultLoops};
  const Limit warmup = options.warmup_ms || options.warmup_loops
                           ? limit_of(options.warmup_ms, options.warmup_loops, 0)
                           : Limit{std::min(kDefaultWarmupSeconds, limit.seconds / 10), limit.loops, 0};
  std::vector<Sampler> samplers;
  for (const Workload& workload : workloads) {
    Sampler warming(workload, warmup, 1);
    while (!warming.is_done()) warming.run_slice();
    samplers.emplace_back(workload, limit, warming.batch());
  }
  while (!std::ranges::all_of(samplers, &Sampler::is_done)) {
    for (Sampler& sampler : samplers) sampler.run_slice();
  }
  std::vector<Latency> latencies;
  for (const Sampler& sampler : samplers) latencies.push_back(sampler.latency());
  return latencies;
}

}  // namespace tract
