#include <algorithm>
#include <filesystem>

#include "app/cli/compare/error_page.h"
#include "app/cli/compare/report.h"
#include "app/cli/data_set_flags.h"
#include "app/cli/overwriting.h"
#include "app/cli/render/progress_bar.h"
#include "app/cli/tolerance_options.h"
#include "app/cli/value_flags.h"
#include "tract/format.h"

namespace tract::app {
namespace {

// Where `--reduce` puts the other model's piece.
std::string folder_for_other(const std::string& folder) { return std::filesystem::path(folder) / "other"; }

std::string reduced_file(const std::string& folder, const char* name) { return std::filesystem::path(folder) / name; }

std::pair<std::string, std::string> parse_pair(const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos || equals == 0 || equals + 1 == text.size())
    fail<UsageError>("'{}' is not of the form NAME=OTHER_NAME", text);
  return {text.substr(0, equals), text.substr(equals + 1)};
}

class Compare : public Command {
 public:
  About about() const override {
    return {"compare",
            {},
            "Check the model's tensors against a reference, and find where they diverge",
            "tract model.pb compare --tf\n"
            "tract model.onnx compare --onnxruntime\n"
            "tract model.pb compare --tf -i x:@x.npy --save-reference reference.npz\n"
            "tract model.pb compare --npz reference.npz --junit report.xml\n"
            "tract model.pb compare --npz samples/ --shard 2/8\n"
            "tract model.pb compare --stage type -R\n"
            "tract model.pb compare --stage type -R --precision int8 --min-cosine 0.99\n"
            "tract saved_model compare --model model.onnx --html errors.html --reduce bug/\n"
            "tract saved_model compare --model int8.tflite --input-from-npz samples/ --min-sqnr 20",
            true,
            true};
  }

  void declare(Flags& flags) override {
    flags.group("The reference (give one)");
    flags.add("--npz", "FILE", npz_path_,
              "Tensors by name, with the inputs unless others are given; or a folder of such");
    flags.add("--tf", uses_tensorflow_, "TensorFlow itself");
    flags.add("--onnxruntime", uses_onnx_runtime_, "ONNX Runtime, for an ONNX model");
    flags.add_custom("--stage", "STAGE", "This model at an earlier stage, such as type",
                     [this](auto words) { stage_ = parse_stage(words[0]); });
    flags.add("--stream", compares_stream_, "The whole run, for the pulsed one; needs --pulse");
    flags.add("--model", "OTHER", other_path_, "Another model, in any format");
    flags.group("Options");
    flags.add("--python", "PATH", python_, "The Python that has TensorFlow; default python3");
    flags.add("--cumulative", is_cumulative_,
              "Let errors flow from node to node, instead of feeding each the reference");
    flags.add("--save-reference", "FILE", save_path_, "Write the inputs and the reference's tensors, for --npz");
    const auto add_pair = [this](auto words) { pairs_.push_back(parse_pair(words[0])); };
    flags
        .add_custom("--pair", "NAME=OTHER", "An input or an output, and its name in the other model; repeatable",
                    add_pair)
        .is_repeatable = true;
    flags.add("--reduce", "DIR", reduced_path_,
              "Write the smallest piece that still fails, with its inputs and reference");
    flags.add("--html", "FILE", page_path_, "Write a page with the graph, coloured by error; needs Graphviz");
    flags.add("--junit", "FILE", junit_path_, "Write a JUnit XML report");
    flags.add_custom("--shard", "I/N", "Of a data set, take part I of N",
                     [this](auto words) { shard_ = Shard::parse(words[0]); });
    declare_flags(flags, values_);
    declare_flags(flags, data_);
    tolerance_.declare(flags);
    tolerance_.declare_gates(flags);
  }

  std::optional<int64_t> op_seed() const override { return values_.op_seed; }

  std::unique_ptr<Report> run(const Options& options) override {
    check_usage(options);
    auto report = std::make_unique<CompareReport>();
    report->model = options.model;
    report->shows_all_nodes = options.verbosity > 0;
    report->is_cumulative = is_cumulative_;
    report->narrows_products = options.precision != Precision::F32;
    try {
      compare(options, *report);
      if (reduced_path_) write_reductions(*reduced_path_, *report);
      if (page_path_) write_file(*page_path_, error_page_text(*report, options));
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
    if (bool(npz_path_) + uses_tensorflow_ + uses_onnx_runtime_ + bool(stage_) + compares_stream_ + bool(other_path_) !=
        1)
      fail<UsageError>(
          "compare takes one reference: --npz FILE, --tf, --onnxruntime, --stage STAGE, --stream or --model OTHER");
    if (python_ && !uses_tensorflow_ && !uses_onnx_runtime_) fail<UsageError>("--python needs --tf or --onnxruntime");
    if (!pairs_.empty() && !other_path_) fail<UsageError>("--pair needs --model");
    if (reduced_path_ && options.pulse) fail<UsageError>("--reduce writes no stream, so it does not go with --pulse");
    if (compares_stream_ && !options.pulse) fail<UsageError>("--stream needs --pulse N");
    if (stage_ == Stage::Pulse && !options.pulse) fail<UsageError>("--stage pulse needs --pulse N");
    const Stage checked = options.stage.value_or(Stage::Optimize);
    if (stage_ && std::max(*stage_, Stage::Type) >= checked) {
      fail<UsageError>("--stage {} would compare the stage {} with itself or a later one; try --stage type",
                       name_of(*stage_), name_of(checked));
    }
    Paths written = {save_path_, junit_path_, page_path_};
    for (const char* name : Reduction::kFileNames) {
      if (reduced_path_)
        written.insert(written.end(),
                       {reduced_file(*reduced_path_, name), reduced_file(folder_for_other(*reduced_path_), name)});
    }
    Paths read = read_paths(data_);
    read.insert(read.end(), {other_path_, npz_path_, values_.bundle});
    refuse_overwriting(written, options, read);
  }

  void compare(const Options& options, CompareReport& report) const {
    const auto file = open_file(options);
    CompareOptions request{.values = values_,
                           .tolerance = tolerance_.tolerance(),
                           .is_cumulative = is_cumulative_,
                           .shard = shard_,
                           .save_path = save_path_,
                           .keeps_distributions = page_path_.has_value(),
                           .reduces_to = reduced_path_ ? &export_format() : nullptr,
                           .data = data_};
    if (npz_path_) request.reference = StoredTensors{*npz_path_};
    if (uses_tensorflow_ || uses_onnx_runtime_) {
      if (uses_onnx_runtime_ != (file->format->name() == "ONNX")) {
        fail<UsageError>("'{}' is {} ONNX model, so its own runtime is {}", file->path, uses_tensorflow_ ? "an" : "no",
                         uses_tensorflow_ ? "--onnxruntime" : "--tf");
      }
      request.reference = python_ ? LiveRuntime{*python_} : LiveRuntime();
    }
    if (stage_) request.reference = *stage_;
    if (compares_stream_) request.reference = WholeRun();
    if (other_path_)
      request.reference = OtherModel{*other_path_, open_file(options.for_other_model(*other_path_)), pairs_};
    std::optional<ProgressBar> progress;
    request.on_progress = [&](size_t done, size_t failed, size_t total) {
      if (!progress) progress.emplace(total, !options.quiet);
      progress->show(done, failed);
    };
    compare_model(file, options, options, request, report.comparison);
    report.failures = report.comparison.failures;
    if (const int64_t bad = report.comparison.bad_samples; bad > 0)
      report.error = std::make_exception_ptr(Error(counted(bad, "sample") + " could not be read or run"));
  }

  void write_reductions(const std::string& folder, CompareReport& report) const {
    ModelVerdict& verdict = report.comparison;
    if (verdict.other_reduction) verdict.other_reduction->write(folder_for_other(folder));
    if (!verdict.reduction)
      return verdict.notes.push_back(fmt::format("no piece fails, so nothing is written to '{}'", folder));
    verdict.reduction->write(folder);
    report.reduced_command =
        fmt::format("tract {} compare --npz {}{}", shell_word(reduced_file(folder, Reduction::kFileNames.front())),
                    shell_word(reduced_file(folder, Reduction::kFileNames.back())),
                    tolerance_.is_given() || report.narrows_products ? ", with the same options" : "");
  }

  std::optional<std::string> npz_path_, other_path_, python_, save_path_, junit_path_, reduced_path_, page_path_;
  std::vector<std::pair<std::string, std::string>> pairs_;
  bool uses_tensorflow_ = false, uses_onnx_runtime_ = false, compares_stream_ = false, is_cumulative_ = false;
  std::optional<Stage> stage_;
  std::optional<Shard> shard_;
  ValueFlags values_;
  DataSetOptions data_;
  ToleranceOptions tolerance_;
};

}  // namespace

std::unique_ptr<Command> make_compare() { return std::make_unique<Compare>(); }

}  // namespace tract::app
