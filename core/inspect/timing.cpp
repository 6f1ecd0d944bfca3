#include "core/inspect/timing.h"

#include <algorithm>
#include <cmath>
#include <ctime>
#include <future>

#include "core/base/error.h"
#include "core/runtime/profiler.h"

namespace tract {
namespace {

constexpr double kDefaultSeconds = 1;
constexpr double kDefaultWarmupSeconds = 0.1;
constexpr int64_t kMinDefaultLoops = 5;
// A confidence interval needs six slices.
constexpr int64_t kMinComparedLoops = 8;
// Some hundreds of times what it costs to read the clock.
constexpr double kMinSampleSeconds = 10e-6;
// Long enough to refill the caches that the other workload emptied, and short beside a machine's moods.
constexpr double kSliceSeconds = 0.025;
// Workloads that are compared take at least so many turns, where their limit allows it.
constexpr int64_t kMinSlices = 16;
constexpr size_t kMaxSamples = 1 << 20;

struct Limit {
  double seconds;
  int64_t loops;
  int64_t least_loops;
};

Limit limit_of(std::optional<double> ms, std::optional<int64_t> loops, int64_t least_loops) {
  return {ms ? *ms / 1e3 : INFINITY, loops.value_or(INT64_MAX), least_loops};
}

double process_cpu_seconds() {
  timespec now{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return double(now.tv_sec) + double(now.tv_nsec) / 1e9;
}

// The times of one caller's iterations.
struct Sampler {
  /// At least once, until `clock` shows `slice.seconds` or `slice.loops` are done.
  void run(const Stopwatch& clock, Limit slice) {
    slice_start = samples.size();
    double now = clock.seconds();
    for (int64_t done = 0; done < slice.loops && (done == 0 || now < slice.seconds);) {
      const int64_t count = std::min(batch, slice.loops - done);
      const double start = clock.seconds();
      (*workload)(count);
      now = clock.seconds();
      done += count;
      loops += count;
      seconds += now - start;
      keep((now - start) / double(count));
      // A batch that was sized while the caches were cold grows, and never shrinks for one slow sample.
      if (now - start < kMinSampleSeconds && count == batch) batch *= 2;
    }
  }

  // A very long run keeps every second sample, then every fourth, so that its memory stays flat.
  void keep(double sample) {
    least = std::min(least, sample);
    greatest = std::max(greatest, sample);
    latest = sample;
    if (seen++ % thinning == 0) samples.push_back(sample);
    if (samples.size() < kMaxSamples) return;
    for (size_t i = 0; i < kMaxSamples / 2; ++i) samples[i] = samples[2 * i];
    samples.resize(kMaxSamples / 2);
    slice_start /= 2;
    thinning *= 2;
  }

  const Workload* workload;
  int64_t batch = 1;
  int64_t loops = 0, seen = 0, thinning = 1;
  double seconds = 0, least = INFINITY, greatest = 0, latest = 0;
  std::vector<double> samples;
  /// The first sample of the latest slice.
  size_t slice_start = 0;
};

// One phase of the timing of some callers, slice by slice.
class Trial {
 public:
  Trial(const Callers& callers, Limit limit) : limit_(limit) {
    for (const Workload& workload : callers) samplers_.push_back({&workload});
  }

  /// The next phase, which starts with the batches that this one found.
  Trial followed_by(Limit limit) const {
    Trial next({}, limit);
    for (const Sampler& sampler : samplers_) next.samplers_.push_back({sampler.workload, sampler.batch});
    return next;
  }

  bool is_done() const {
    return loops_ >= limit_.least_loops && (loops_ >= limit_.loops || seconds_ >= limit_.seconds);
  }

  /// At most a `slices`th of the whole.
  void run_slice(int64_t slices) {
    const auto callers = std::ssize(samplers_);
    const int64_t loops = std::min(std::max(limit_.loops / slices, callers), limit_.loops - loops_);
    // Several callers need long slices, as the load is not whole while they start and end.
    double seconds = std::min(limit_.seconds / double(slices), limit_.seconds - seconds_);
    if (callers == 1) seconds = std::min(seconds, kSliceSeconds);
    const auto share_of = [&](int64_t caller) { return Limit{seconds, loops / callers + (caller < loops % callers)}; };
    const double cpu_before = process_cpu_seconds();
    const Stopwatch clock;
    std::vector<std::future<void>> others;
    for (int64_t i = 1; i < callers; ++i)
      others.push_back(std::async(std::launch::async, [&, i] { samplers_[i].run(clock, share_of(i)); }));
    samplers_[0].run(clock, share_of(0));
    for (std::future<void>& other : others) other.get();
    seconds_ += clock.seconds();
    cpu_seconds_ += process_cpu_seconds() - cpu_before;

    std::vector<double> latest;
    loops_ = 0;
    for (const Sampler& sampler : samplers_) {
      latest.insert(latest.end(), sampler.samples.begin() + ptrdiff_t(sampler.slice_start), sampler.samples.end());
      loops_ += sampler.loops;
    }
    if (slices > 1) slice_medians_.push_back(latest.empty() ? samplers_[0].latest : quantile(std::move(latest), 0.5));
  }

  Latency latency() const {
    Latency result{.min = INFINITY, .iterations = loops_};
    std::vector<double> samples;
    for (const Sampler& sampler : samplers_) {
      samples.insert(samples.end(), sampler.samples.begin(), sampler.samples.end());
      result.min = std::min(result.min, sampler.least);
      result.max = std::max(result.max, sampler.greatest);
      result.mean += sampler.seconds / double(loops_);
      result.batch = std::max(result.batch, std::min(sampler.batch, sampler.loops));
    }
    result.mean = std::clamp(result.mean, result.min, result.max);
    double squares = 0;
    for (const double sample : samples) squares += (sample - result.mean) * (sample - result.mean);
    result.stddev = std::sqrt(squares / double(std::max<size_t>(samples.size() - 1, 1)));
    result.median = quantile(samples, 0.5);
    result.p90 = quantile(samples, 0.9);
    result.p99 = quantile(samples, 0.99);
    result.cpu = cpu_seconds_ / double(loops_);
    result.per_second = double(loops_) / seconds_;
    result.slice_medians = slice_medians_;
    return result;
  }

 private:
  Limit limit_;
  std::vector<Sampler> samplers_;
  int64_t loops_ = 0;
  double seconds_ = 0, cpu_seconds_ = 0;
  std::vector<double> slice_medians_;
};

}  // namespace

std::vector<Callers> one_caller_each(std::span<const Workload> workloads) {
  std::vector<Callers> subjects;
  for (const Workload& workload : workloads) subjects.push_back({std::cref(workload)});
  return subjects;
}

std::vector<Latency> measure(std::span<const Workload> workloads, const TimingOptions& options) {
  return measure_callers(one_caller_each(workloads), options);
}

std::vector<Latency> measure_callers(std::span<const Callers> subjects, const TimingOptions& options) {
  if (std::ranges::any_of(subjects, &Callers::empty)) fail<UsageError>("there has to be at least one caller");
  const bool is_comparison = subjects.size() > 1;
  const Limit limit = options.max_ms || options.max_loops
                          ? limit_of(options.max_ms, options.max_loops, 1)
                          : Limit{kDefaultSeconds, INT64_MAX, is_comparison ? kMinComparedLoops : kMinDefaultLoops};
  const Limit warmup = options.warmup_ms || options.warmup_loops
                           ? limit_of(options.warmup_ms, options.warmup_loops, 0)
                           : Limit{std::min(kDefaultWarmupSeconds, limit.seconds / 10), limit.loops, 0};
  std::vector<Trial> trials;
  for (const Callers& callers : subjects) {
    Trial warming(callers, warmup);
    while (!warming.is_done()) warming.run_slice(1);
    trials.push_back(warming.followed_by(limit));
  }
  // Back and forth, so that none always follows another.
  for (bool is_forwards = true; !std::ranges::all_of(trials, &Trial::is_done); is_forwards = !is_forwards) {
    for (size_t i = 0; i < trials.size(); ++i) {
      Trial& trial = trials[is_forwards ? i : trials.size() - 1 - i];
      if (!trial.is_done()) trial.run_slice(is_comparison ? kMinSlices : 1);
    }
  }
  std::vector<Latency> latencies;
  for (const Trial& trial : trials) latencies.push_back(trial.latency());
  return latencies;
}

}  // namespace tract
