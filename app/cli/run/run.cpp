#include <algorithm>

#include "app/cli/assertion_flags.h"
#include "app/cli/data_set_flags.h"
#include "app/cli/huge_pages.h"
#include "app/cli/overwriting.h"
#include "app/cli/run/data_set_run.h"
#include "app/cli/run/media_outputs.h"
#include "app/cli/run/step_watcher.h"
#include "app/cli/run/stream_options.h"
#include "app/cli/tolerance_options.h"
#include "app/cli/value_flags.h"
#include "tract/check.h"
#include "tract/execution.h"
#include "tract/inspect.h"

namespace tract::app {
namespace {

class Run : public Command {
 public:
  About about() const override {
    return {"run",
            {},
            "Run the model and show, save or check its outputs",
            "tract model.pb run -R\n"
            "tract model.pb run -i image:@photo.jpg --pixel-range -1..1 --top 5 --labels labels.txt\n"
            "tract model.pb run -i x:@x.npy --save-outputs-npz out.npz\n"
            "tract model.pb run --input-from-npz io.npz --assert-output-bundle io.npz\n"
            "tract model.pb run -i image:@photos/ --top 1 --labels labels.txt --save-table classes.csv\n"
            "tract model.pb run --input-from-table rows.csv --shard 2/8 --save-table scores.csv\n"
            "tract model.pb run -i S,f32 --pulse 160 --stream-io --stream-format s16 < sound.raw",
            true,
            true};
  }

  void declare(Flags& flags) override {
    flags.add("--dump", shows_all_values_, "Show all values");
    flags.add("--dequantize", dequantises_, "Give quantised outputs as the real numbers that they stand for");
    flags.add("--save-outputs-npz,--save-outputs", "FILE", save_path_,
              "Write the outputs to an .npz; for a data set, to a folder of them");
    flags.add("--assert-output-bundle", "FILE", reference_path_,
              "Hold the outputs against an .npz; without --output-node, its keys choose them");
    watcher_.declare(flags);
    declare_flags(flags, assertions_);
    streaming_.declare(flags);
    media_.declare(flags);
    declare_flags(flags, values_);
    declare_flags(flags, data_);
    flags.add("--save-table", "FILE", table_path_, "Write a row for each sample, as CSV, or as .tsv or .jsonl");
    flags.add("--keep-column", "NAME", data_.kept_columns,
              "Copy this column, such as an id, to that table; repeatable");
    declare_batch_flag(flags, data_);
    declare_shard_flag(flags, data_);
    tolerance_.declare(flags);
    tolerance_.declare_gates(flags);
  }

  std::optional<int64_t> op_seed() const override { return values_.op_seed; }

  std::unique_ptr<Report> run(const Options& options) override {
    if (table_path_ == "-") table_path_ = "/dev/stdout";
    if (tolerance_.is_given() && !reference_path_)
      fail<UsageError>("a tolerance or a gate needs --assert-output-bundle");
    if (options.pulse && watcher_.is_wanted()) fail<UsageError>("the steps of a run cannot be watched with --pulse");
    if (dequantises_ && streaming_.is_piped())
      fail<UsageError>("--stream-io writes stored values, and has no --dequantize");
    streaming_.check(options);
    media_.check(streaming_.is_piped());
    Paths written = media_.picture_paths();
    written.insert(written.end(), {save_path_, table_path_, watcher_.save_path(), streaming_.save_path()});
    if (streaming_.is_piped()) written.emplace_back("/dev/stdout");
    Paths read = streaming_.read_paths();
    read.insert(read.end(), {values_.bundle, reference_path_, media_.labels_path()});
    std::ranges::copy(read_paths(data_), std::back_inserter(read));
    refuse_overwriting(written, options, read);
    if (names_data_set(options, values_, data_)) {
      refuse_flags_of_one_sample(options);
      return run_data_set(options, values_, data_, {table_path_, save_path_, shows_all_values_, dequantises_}, media_);
    }
    if (table_path_) {
      fail_with_hint<UsageError>("--save-table needs a data set",
                                 "give a folder, --input-from-table or --input-from-lines; or use --save-outputs-npz");
    }
    if (streaming_.is_piped()) {
      streaming_.pipe(options, values_);
      return std::make_unique<RunReport>();
    }
    auto file = open_file(options);
    const auto bundle = open_bundle(values_.bundle, *file);
    const auto reference = open_expected(reference_path_, *file, options, values_.bundle);
    ModelOptions request = options;
    if (reference && options.outputs.empty())
      request.outputs = outputs_named_by(*reference, *file, options, bundle.get());

    FedModel& model =
        model_.emplace(feed_model(std::move(file), request, options, values_, bundle.get(), Draw::OnRequest));
    auto report = std::make_unique<RunReport>();
    if (dequantises_) dequantise_outputs(model);
    media_.read_labels(model);
    report->notes = model.values.notes;
    std::ranges::copy(quantised_output_notes(model), std::back_inserter(report->notes));
    report->shows_all_values = shows_all_values_;

    assertions_.check_ops(model, options, report->failures);
    const std::vector<NamedOutlet> outlets = model.graph.outputs();
    // A copy, since the run uses up the graph and lets go of the file.
    if (reference) {
      expect_much_memory();
      checked_.emplace(model);
    }
    // The packed weights then take the memory of the parsed file.
    if (!assertions_.describes_outputs() && !streaming_.has_state()) model.file.reset();
    const std::vector<Tensors> results = run_all(model, options);
    for (size_t run = 0; run < results.size(); ++run) {
      for (size_t i = 0; i < outlets.size(); ++i) {
        report->outputs.push_back({name_in_run(outlets[i].name, run, results.size()), results[run][i]});
      }
      if (model.file) assertions_.check_outputs(*model.file, outlets, results[run], report->failures);
    }
    media_.finish(*report);
    watcher_.finish(*report);
    if (save_path_) write_npz(*save_path_, report->outputs);
    streaming_.save_state();
    if (reference) {
      const Verdict verdict =
          check_outputs(*checked_, model.values, results, *reference, tolerance_.tolerance(), options);
      report->checks = verdict.outputs;
      std::ranges::copy(verdict.failures, std::back_inserter(report->failures));
    }
    return report;
  }

 private:
  void refuse_flags_of_one_sample(const Options& options) const {
    if (reference_path_)
      fail_with_hint<UsageError>("--assert-output-bundle checks one sample",
                                 "check a data set with 'compare --npz FOLDER'");
    const bool has_assertions =
        assertions_.describes_outputs() || !assertions_.op_counts.empty() || !assertions_.allowed_ops.empty();
    const char* flags = options.pulse                     ? "--pulse"
                        : watcher_.is_wanted()            ? "--steps, --save-steps or --assert-sane-floats"
                        : !media_.picture_paths().empty() ? "--save-png"
                        : has_assertions                  ? "assertions"
                                                          : nullptr;
    if (flags) fail_with_hint<UsageError>(fmt::format("a data set cannot be run with {}", flags), "give one sample");
  }

  std::vector<Tensors> run_all(FedModel& model, const Options& options) {
    if (streaming_.has_state()) return {streaming_.run_part(model, options)};
    Execution& execution = execution_.emplace(std::move(model.graph), options);
    watcher_.watch(execution.session());
    std::vector<Tensors> results;
    for (const Tensors& inputs : model.values.runs) {
      watcher_.recorder.prefix = name_in_run({}, results.size(), model.values.runs.size());
      results.push_back(execution.run(inputs));
    }
    return results;
  }

  bool shows_all_values_ = false, dequantises_ = false;
  std::optional<std::string> save_path_, table_path_, reference_path_;
  StepWatcher watcher_;
  Assertions assertions_;
  StreamOptions streaming_;
  MediaOutputs media_;
  ValueFlags values_;
  DataSetOptions data_;
  ToleranceOptions tolerance_;
  // These last until the program ends, which spares the time to free them.
  std::optional<FedModel> model_;
  std::optional<Model> checked_;
  std::optional<Execution> execution_;
};

}  // namespace

std::unique_ptr<Command> make_run() { return std::make_unique<Run>(); }

}  // namespace tract::app
