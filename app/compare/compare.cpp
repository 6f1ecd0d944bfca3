#include <algorithm>
#include <filesystem>
#include <functional>
#include <set>

#include "app/compare/data_set.h"
#include "app/compare/judge.h"
#include "app/overwriting.h"
#include "app/stages.h"
#include "app/tolerance_options.h"
#include "core/base/files.h"

namespace tract::app {
namespace {

namespace fs = std::filesystem;

constexpr size_t kReportedSamples = 10;

// The files of a sample, opened.
struct SampleBundles {
  SampleBundles(const SampleFiles& files, const tf::ModelFile& file, const Options& options)
      : given(open_bundle(files.inputs, file)),
        expected(open_reference(files.expected, file, options, files.inputs ? files.inputs : files.expected)) {}

  const Bundle* inputs() const { return given ? given.get() : expected.get(); }

  std::unique_ptr<Bundle> given, expected;
};

class Compare : public Command {
 public:
  About about() const override {
    return {"compare",
            {},
            "Check the model's tensors against a reference, and find where they diverge",
            "tract model.pb compare --tf\n"
            "tract model.pb compare --tf -i x:@x.npy --save-reference reference.npz\n"
            "tract model.pb compare --npz reference.npz --junit report.xml\n"
            "tract model.pb compare --npz samples/ --shard 2/8\n"
            "tract model.pb compare --stage type -R\n"
            "tract new.pb compare --model old.pb -R",
            true,
            true};
  }

  void declare(Flags& flags) override {
    flags.group("The reference (give one)");
    flags.add("--npz", "FILE", npz_path_,
              "Tensors by name, with the inputs unless others are given; or a folder of such");
    flags.add("--tf", uses_tensorflow_, "TensorFlow itself");
    flags.add_custom("--stage", "STAGE", "This model at an earlier stage, such as type",
                     [this](auto words) { stage_ = parse_stage(words[0]); });
    flags.add("--stream", compares_stream_, "The whole run, for the pulsed one; needs --pulse");
    flags.add("--model", "OTHER", other_path_, "Another model");
    flags.group("Options");
    flags.add("--python", "PATH", python_, "The Python that has TensorFlow; default python3");
    flags.add("--cumulative", is_cumulative_,
              "Let errors flow from node to node, instead of feeding each the reference");
    flags.add("--save-reference", "FILE", save_path_, "Write the inputs and the reference's tensors, for --npz");
    flags.add("--junit", "FILE", junit_path_, "Write a JUnit XML report");
    flags.add_custom("--shard", "I/N", "Of a folder of samples, take part I of N",
                     [this](auto words) { shard_ = Shard::parse(words[0]); });
    values_.declare(flags);
    tolerance_.declare(flags);
  }

  std::unique_ptr<Report> run(const Options& options) override {
    check_usage(options);
    auto report = std::make_unique<CompareReport>();
    report->model = options.model;
    report->shows_all_nodes = options.verbosity > 0;
    try {
      compare(options, *report);
    } catch (const Error& error) {
      // Otherwise a CI service would show the report of an earlier run.
      if (junit_path_) write_file(*junit_path_, report->junit(error.message()));
      throw;
    }
    if (junit_path_) write_file(*junit_path_, report->junit());
    return report;
  }

 private:
  void check_usage(const Options& options) const {
    if (bool(npz_path_) + uses_tensorflow_ + bool(stage_) + compares_stream_ + bool(other_path_) != 1)
      fail<UsageError>("compare takes one reference: --npz FILE, --tf, --stage STAGE, --stream or --model OTHER");
    if (python_ && !uses_tensorflow_) fail<UsageError>("--python needs --tf");
    if (compares_stream_ && !options.pulse) fail<UsageError>("--stream needs --pulse N");
    if (stage_ == Stage::Pulse && !options.pulse) fail<UsageError>("--stage pulse needs --pulse N");
    const Stage checked = options.stage.value_or(Stage::Optimize);
    if (stage_ && std::max(*stage_, Stage::Type) >= checked) {
      fail<UsageError>("--stage {} would compare the stage {} with itself or a later one; try --stage type",
                       name_of(*stage_), name_of(checked));
    }
    refuse_overwriting({save_path_, junit_path_}, options, {other_path_, npz_path_, values_.bundle});
  }

  std::unique_ptr<Reference> make_reference(const OpenModel& model, const Options& options) const {
    if (npz_path_) return npz_reference(model, *npz_path_);
    if (uses_tensorflow_) return tensorflow_reference(model, options, python_.value_or("python3"));
    if (other_path_) return model_reference(model, options, *other_path_);
    Options earlier = stage_ == Stage::Pulse ? options : without_pulse(options);
    if (stage_) earlier.stage = stage_;
    return own_reference(model, earlier, stage_ ? fmt::format("the stage {}", name_of(*stage_)) : "the whole run");
  }

  InputValues gather(const OpenModel& model, const SampleBundles& bundles) const {
    return gather_inputs(model, values_, bundles.inputs(), uses_tensorflow_ ? Draw::IfNoneGiven : Draw::OnRequest);
  }

  void compare(const Options& options, CompareReport& report) const {
    const auto file = read_model_file(options);
    const std::vector<SampleFiles> samples = list_samples(values_.bundle, npz_path_, shard_);
    report.is_data_set = samples.empty() || !samples[0].name.empty();
    if (samples.empty()) return report.failures.push_back("nothing was compared: the shard holds no sample");
    SampleBundles bundles(samples[0], *file, options);
    if (bundles.expected && bundles.expected->entries().empty()) {
      report.reference = "'" + *npz_path_ + "'";
      return report.failures.push_back(fmt::format("nothing was compared: '{}' is empty", bundles.expected->path()));
    }
    OpenModel model = open_model(file, options, {}, bundles.inputs());
    const auto outputs = other_path_ ? outputs_to_compare(model, options, *other_path_) : std::vector<std::string>();
    if (!outputs.empty()) model = open_model(file, options, {.outputs = outputs}, bundles.inputs());
    analyse_model(model, options);
    InputValues values = gather(model, bundles);
    if (!report.is_data_set) narrow_to_values(model, values, options);
    const std::unique_ptr<Reference> reference = make_reference(model, options);
    report.reference = reference->name();
    const Feeding feeding = compares_stream_ ? Feeding::Streamed
                            : is_cumulative_ ? Feeding::Cumulative
                                             : Feeding::Reference;
    Judge judge(model, options, *reference, tolerance_.tolerance(), feeding);
    if (save_path_ && report.is_data_set) fs::create_directories(*save_path_);

    const ProgressBar progress(samples.size(), !options.quiet);
    size_t failed = 0;
    std::set<std::string> noted;
    for (const SampleFiles& files : samples) {
      progress.show(report.verdicts.size(), failed);
      try {
        if (!report.verdicts.empty()) {
          bundles = SampleBundles(files, *file, options);
          values = gather(model, bundles);
        }
        const auto path = save_path_ && report.is_data_set ? (fs::path(*save_path_) / files.name).string() : save_path_;
        report.verdicts.push_back(judge.judge({values.turns, bundles.expected.get()}, !report.is_data_set, path));
      } catch (Error& error) {
        if (report.is_data_set) error.details.push_back(fmt::format("in the sample '{}'", files.name));
        throw;
      }
      for (const std::string& note : values.notes) {
        if (noted.insert(note).second) report.notes.push_back(note);
      }
      Verdict& verdict = report.verdicts.back();
      verdict.sample = files.name;
      if (report.is_data_set) std::erase_if(verdict.nodes, std::mem_fn(&Check::holds));
      verdict.nodes.shrink_to_fit();
      if (verdict.holds() || ++failed > kReportedSamples) continue;
      for (const std::string& failure : verdict.failures)
        report.failures.push_back(report.is_data_set ? files.name + ": " + failure : failure);
    }
    if (failed > kReportedSamples) report.failures.push_back(fmt::format("{} more samples", failed - kReportedSamples));
    report.gaps = judge.evidence().gaps(values.has_draws);
    for (std::string& gap : report.gaps) {
      if (values.has_draws) gap += "; give inputs, or another --random-range";
      report.failures.push_back(gap);
    }
  }

  std::optional<std::string> npz_path_, other_path_, python_, save_path_, junit_path_;
  bool uses_tensorflow_ = false, compares_stream_ = false, is_cumulative_ = false;
  std::optional<Stage> stage_;
  std::optional<Shard> shard_;
  ValueOptions values_;
  ToleranceOptions tolerance_;
};

}  // namespace

std::unique_ptr<Command> make_compare() { return std::make_unique<Compare>(); }

}  // namespace tract::app
