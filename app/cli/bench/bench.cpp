#include <algorithm>

#include "app/cli/bench/report.h"
#include "app/cli/overwriting.h"
#include "app/cli/render/amounts.h"
#include "app/cli/value_flags.h"
#include "tract/bench.h"
#include "tract/execution.h"

namespace tract::app {
namespace {

constexpr double kMaxProfileSeconds = 1;
constexpr int64_t kMaxProfileRuns = 1000;

void declare_timing_flags(Flags& flags, TimingOptions& timing) {
  flags.group("Duration");
  flags.add("--max-time", "MS", timing.max_ms, "Measure for this long; default 1000, or no limit with --max-loops");
  flags.add("--max-loops,--max-iters", "N", timing.max_loops, "Measure at most this many iterations", 1);
  flags.add("--warmup-time", "MS", timing.warmup_ms,
            "Warm up for this long; default 100, or a tenth of a shorter --max-time");
  flags.add("--warmup-loops", "N", timing.warmup_loops, "Warm up for at most this many iterations");
}

Benchmark load_subject(const Options& options, const ValueOptions& values) {
  return {[&] { return open_file(options); }, options, options, values};
}

class Bench : public Command {
 public:
  About about() const override {
    return {"bench",
            {},
            "Time the model: loading, the first run and the steady state",
            "tract model.pb bench\n"
            "tract model.pb bench -i 1,224,224,3,f32 --threads 1 --profile\n"
            "tract model.pb bench --json > baseline.json\n"
            "tract model.pb bench --baseline baseline.json --max-regression 10\n"
            "tract new.pb bench --vs old.pb\n"
            "tract model.pb bench -i 1,S,20,f32 --pulse 8",
            true,
            true};
  }

  void declare(Flags& flags) override {
    flags.add("--profile", shows_profile_, "Show the time and GFLOP/s by node, scope and op");
    flags.add("--trace", "FILE", trace_path_, "Write a trace of a few runs, which Perfetto opens");
    flags.add("--vs", "MODEL", other_path_, "Time another model too, in alternating slices");
    flags.add("--machine-friendly", is_machine_friendly_, "Print only 'real: SECONDS', the median");
    flags.group("Gates, on the median");
    flags.add("--baseline", "FILE", baseline_path_, "Compare with an earlier 'bench --json' of the same conditions");
    flags.add("--max-regression", "PCT", max_regression_, "Fail if this much slower than the baseline, or else --vs");
    flags.add("--max-latency", "MS", max_latency_ms_, "Fail if slower than this");
    declare_timing_flags(flags, timing_);
    declare_flags(flags, values_);
  }

  std::optional<int64_t> op_seed() const override { return values_.op_seed; }

  std::unique_ptr<Report> run(const Options& options) override {
    if (max_regression_ && !baseline_path_ && !other_path_)
      fail<UsageError>("--max-regression needs --baseline or --vs");
    if (is_machine_friendly_ && (options.json || shows_profile_ || other_path_))
      fail<UsageError>("--machine-friendly prints one number, so it does not go with --json, --profile or --vs");

    refuse_overwriting({trace_path_}, options, {other_path_, baseline_path_, values_.bundle});
    Benchmark subject = load_subject(options, values_);
    auto report = std::make_unique<BenchReport>();
    report->notes = subject.notes;
    report->cpu = cpu_name();
    report->isa = kernels::isa_name(kernels::current_isa());
    report->threads = options.thread_count();
    report->stage = options.stage.value_or(Stage::Optimize);
    report->timed = subject.timed;
    report->timed.model = options.model;
    report->peak_rss_mib = peak_rss_mib();
    report->is_machine_friendly = is_machine_friendly_;
    if (baseline_path_) report->baseline_seconds = report->read_baseline(*baseline_path_);

    std::vector<Workload> workloads = {subject.workload()};
    std::unique_ptr<Benchmark> other;
    if (other_path_) {
      other.reset(new Benchmark(load_subject(options.for_other_model(*other_path_), values_)));
      report->other = other->timed;
      report->other->model = *other_path_;
      if (other->timed.pulse != subject.timed.pulse)
        fail<UsageError>("the strides of the two models round the pulse differently, to {} and {} frames",
                         *subject.timed.pulse, *other->timed.pulse);
      workloads.push_back(other->workload());
    }
    measure_and_judge(workloads, *report);
    if (!other) report->peak_rss_mib = peak_rss_mib();
    report->profile_view = ProfileView(options);
    if (shows_profile_ || trace_path_) add_profile(subject, *report);
    return report;
  }

 private:
  void measure_and_judge(std::span<const Workload> workloads, BenchReport& report) const {
    const GatedLatency result =
        measure_with_gates(workloads, timing_, {max_latency_ms_, max_regression_, report.baseline_seconds});
    report.rounds = result.rounds;
    report.timed.latency = result.latencies[0];
    if (report.other) report.other->latency = result.latencies[1];
    const std::string median = describe_seconds(report.timed.latency.median);
    if (result.is_too_slow)
      report.failures.push_back(
          fmt::format("the median latency is {}, and the limit is {} ms", median, *max_latency_ms_));
    if (result.has_regressed) {
      report.failures.push_back(fmt::format("the median latency is {}, {:.1f}% above the {} of '{}'; the limit is {}%",
                                            median, result.regression_percent,
                                            describe_seconds(result.reference_seconds),
                                            baseline_path_ ? *baseline_path_ : *other_path_, *max_regression_));
    }
  }

  void add_profile(Benchmark& subject, BenchReport& report) const {
    const Latency& latency = report.timed.latency;
    Profile profile = subject.profile(std::min(latency.mean * double(latency.iterations), kMaxProfileSeconds),
                                      std::min(latency.iterations, kMaxProfileRuns));
    if (trace_path_) write_trace(*trace_path_, profile);
    if (shows_profile_) report.profile = std::move(profile);
  }

  bool shows_profile_ = false, is_machine_friendly_ = false;
  std::optional<std::string> trace_path_, other_path_, baseline_path_;
  std::optional<double> max_regression_, max_latency_ms_;
  TimingOptions timing_;
  ValueFlags values_;
};

}  // namespace

std::unique_ptr<Command> make_bench() { return std::make_unique<Bench>(); }

}  // namespace tract::app
