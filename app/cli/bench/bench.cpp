#include <algorithm>

#include "app/cli/bench/report.h"
#include "app/cli/bench/table.h"
#include "app/cli/data_set_flags.h"
#include "app/cli/overwriting.h"
#include "app/cli/render/amounts.h"
#include "app/cli/render/progress_bar.h"
#include "app/cli/value_flags.h"
#include "tract/bench.h"
#include "tract/execution.h"

namespace tract::app {
namespace {

constexpr double kMaxProfileSeconds = 1;
constexpr int64_t kMaxProfileRuns = 1000;
constexpr int64_t kMaxCallers = 1024;

void declare_timing_flags(Flags& flags, TimingOptions& timing) {
  flags.group("Duration");
  flags.add("--max-time", "MS", timing.max_ms, "Measure for this long; default 1000, or no limit with --max-loops");
  flags.add("--max-loops,--max-iters", "N", timing.max_loops, "Measure at most this many iterations", 1);
  flags.add("--warmup-time", "MS", timing.warmup_ms,
            "Warm up for this long; default 100, or a tenth of a shorter --max-time");
  flags.add("--warmup-loops", "N", timing.warmup_loops, "Warm up for at most this many iterations");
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
            "tract new.pb bench --vs old.pb --vs old.tflite --markdown table.md\n"
            "tract model.pb bench -i N,224,224,3,f32 --sweep N=1,4,16 --sweep threads=1,2 --csv sweep.csv\n"
            "tract model.pb bench --concurrency 8\n"
            "tract model.pb bench -i 1,S,20,f32 --pulse 8",
            true,
            true};
  }

  void declare(Flags& flags) override {
    flags.add("--profile", shows_profile_, "Show the time and GFLOP/s by node, scope and op");
    flags.add("--trace", "FILE", trace_path_, "Write a trace of a few runs, which Perfetto opens");
    flags.add("--vs", "MODEL", other_paths_, "Time another model too, in alternating slices; repeatable");
    const auto add_sweep = [this](auto words) { sweeps_.push_back(Sweep::parse(words[0])); };
    flags
        .add_custom("--sweep", "NAME=A,B", "Time each value of a symbol, threads, precision or concurrency; repeatable",
                    add_sweep)
        .is_repeatable = true;
    flags.add("--concurrency", "N", concurrency_,
              "N callers run the model at once: throughput, and latency under that load", 1);
    flags.add("--csv", "FILE", csv_path_, "Write a row for each point and model");
    flags.add("--markdown", "FILE", markdown_path_, "Write the main figures as a Markdown table");
    flags.add("--machine-friendly", is_machine_friendly_, "Print only 'real: SECONDS', the median");
    flags.group("Gates, on the median");
    flags.add("--baseline", "FILE", baseline_path_, "Compare with an earlier 'bench --json' of the same conditions");
    flags.add("--max-regression", "PCT", max_regression_, "Fail if this much slower than the baseline, or else --vs");
    flags.add("--max-latency", "MS", max_latency_ms_, "Fail if slower than this");
    declare_timing_flags(flags, timing_);
    declare_flags(flags, values_);
    declare_flags(flags, data_);
    declare_batch_flag(flags, data_);
    declare_shard_flag(flags, data_);
  }

  std::optional<int64_t> op_seed() const override { return values_.op_seed; }

  std::unique_ptr<Report> run(const Options& options) override {
    check_usage(options);
    const std::vector<SweepPoint> points = sweep_points({options, options, values_, data_, concurrency_}, sweeps_);
    auto report = std::make_unique<BenchReport>();
    report->cpu = cpu_name();
    report->isa = kernels::isa_name(kernels::current_isa());
    report->stage = options.stage.value_or(Stage::Optimize);
    report->is_machine_friendly = is_machine_friendly_;
    for (const Sweep& sweep : sweeps_) report->swept.push_back(sweep.name);
    ProgressBar progress(points.size(), !options.quiet);
    for (const SweepPoint& point : points) {
      const size_t done = report->points.size();
      progress.show(done, report->failures.size());
      try {
        add_point(point, options, *report);
      } catch (Error& error) {
        if (sweeps_.empty()) throw;
        error.details.push_back("at " + place_of(point.values));
        if (done == 0) throw;
        // The points before it took long to measure.
        report->points.resize(done);
        report->error = std::current_exception();
        return report;
      }
    }
    if (csv_path_) write_file(*csv_path_, table_csv(*report));
    if (markdown_path_) write_file(*markdown_path_, table_markdown(*report));
    return report;
  }

 private:
  void check_usage(const Options& options) const {
    const bool has_others = !other_paths_.empty();
    if (max_regression_ && !baseline_path_ && !has_others)
      fail<UsageError>("--max-regression needs --baseline or --vs");
    if (is_machine_friendly_ && (options.json || shows_profile_ || has_others || !sweeps_.empty()))
      fail<UsageError>(
          "--machine-friendly prints one number, so it does not go with --json, --profile, --vs or --sweep");
    if (!sweeps_.empty() && (shows_profile_ || trace_path_ || baseline_path_))
      fail<UsageError>("--profile, --trace and --baseline are for one point, so they do not go with --sweep");
    if (concurrency_ && (shows_profile_ || trace_path_))
      fail<UsageError>("--profile and --trace watch one caller, so they do not go with --concurrency");
    if (concurrency_ > kMaxCallers) fail<UsageError>("--concurrency: the limit is {}", kMaxCallers);
    Paths read = read_paths(data_);
    if ((has_others || !sweeps_.empty()) && std::ranges::count(read, "/dev/stdin"))
      fail<UsageError>("--vs and --sweep read the samples several times, so those cannot come from standard input");
    read.insert(read.end(), {baseline_path_, values_.bundle});
    read.insert(read.end(), other_paths_.begin(), other_paths_.end());
    refuse_overwriting({trace_path_, csv_path_, markdown_path_}, options, read);
  }

  // "N=4, threads=2".
  std::string place_of(const std::vector<std::string>& values) const {
    std::vector<std::string> settings;
    for (size_t i = 0; i < values.size(); ++i) settings.push_back(sweeps_[i].name + "=" + values[i]);
    return join(settings, ", ");
  }

  void add_point(const SweepPoint& conditions, const Options& options, BenchReport& report) const {
    BenchGroup group(options.model, conditions.options, [&](const std::string& path, const ModelOptions&) {
      return path == options.model ? open_file(options) : open_file(options.for_other_model(path));
    });
    Benchmark& subject = group.models[0];
    const RunOptions& run = conditions.options.run;
    BenchPoint& point = report.points.emplace_back(BenchPoint{conditions.values,
                                                              subject.notes,
                                                              conditions.options.thread_count(),
                                                              run.precision,
                                                              run.keep_f32,
                                                              {subject.timed}});
    report.peak_rss_mib = peak_rss_mib();
    if (baseline_path_) report.baseline_seconds = report.read_baseline(*baseline_path_);
    for (const std::string& path : other_paths_) group.add(path);

    const GatedLatency result = group.measure(timing_, {max_latency_ms_, max_regression_, report.baseline_seconds});
    point.rounds = result.rounds;
    point.models.clear();
    for (const Benchmark& model : group.models) point.models.push_back(model.timed);
    add_failures(result, point, report);
    if (other_paths_.empty()) report.peak_rss_mib = peak_rss_mib();
    report.profile_view = ProfileView(options);
    if (shows_profile_ || trace_path_) add_profile(subject, report);
  }

  void add_failures(const GatedLatency& result, const BenchPoint& point, BenchReport& report) const {
    const std::string median =
        describe_seconds(point.models[0].latency.median) + (sweeps_.empty() ? "" : " at " + place_of(point.values));
    if (result.is_too_slow)
      report.failures.push_back(
          fmt::format("the median latency is {}, and the limit is {} ms", median, *max_latency_ms_));
    if (result.has_regressed) {
      report.failures.push_back(
          fmt::format("the median latency is {}, {:.1f}% above the {} of '{}'; the limit is {}%", median,
                      result.regression_percent, describe_seconds(result.reference_seconds),
                      baseline_path_ ? *baseline_path_ : point.models[result.reference].model, *max_regression_));
    }
  }

  void add_profile(Benchmark& subject, BenchReport& report) const {
    const Latency& latency = subject.timed.latency;
    Profile profile = subject.profile(std::min(latency.mean * double(latency.iterations), kMaxProfileSeconds),
                                      std::min(latency.iterations, kMaxProfileRuns));
    if (trace_path_) write_trace(*trace_path_, profile);
    if (shows_profile_) report.profile = std::move(profile);
  }

  bool shows_profile_ = false, is_machine_friendly_ = false;
  std::optional<std::string> trace_path_, baseline_path_, csv_path_, markdown_path_;
  std::vector<std::string> other_paths_;
  std::vector<Sweep> sweeps_;
  std::optional<int64_t> concurrency_;
  std::optional<double> max_regression_, max_latency_ms_;
  TimingOptions timing_;
  ValueFlags values_;
  DataSetOptions data_;
};

}  // namespace

std::unique_ptr<Command> make_bench() { return std::make_unique<Bench>(); }

}  // namespace tract::app
