#include "app/cli/run/data_set_run.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "app/cli/render/amounts.h"
#include "app/cli/render/progress_bar.h"
#include "app/cli/run/data_set_report.h"
#include "tract/bench.h"

namespace tract::app {
namespace {

// A table names them all, so the terminal need not.
constexpr int64_t kBadSamplesShownBesideTable = 20;
constexpr size_t kBadSamplesInJson = 1000;

bool is_standard_output(const std::string& path) {
  struct stat named {
  }, out{};
  return stat(path.c_str(), &named) == 0 && fstat(STDOUT_FILENO, &out) == 0 && named.st_dev == out.st_dev &&
         named.st_ino == out.st_ino && path != "/dev/null";
}

class DataSetRun {
 public:
  DataSetRun(const Options& options, DataSet& data, const DataSetOutputs& outputs, MediaOutputs& media)
      : options_(options),
        data_(data),
        outputs_(outputs),
        media_(media),
        runner_(data, options),
        prints_results_(!outputs.table && (!outputs.folder || media.ranker() || outputs.shows_all_values)),
        style_(options.colour, STDOUT_FILENO),
        bar_(!options.quiet && !(prints_results_ && !options.json && isatty(STDOUT_FILENO))) {
    for (const NamedOutlet& output : data.model().graph.outputs()) {
      names_.push_back(output.name);
      shown_names_.push_back(options.json ? output.name : with_short_names(output.name, options));
    }
    if (outputs.table) {
      table_.emplace(*outputs.table,
                     ResultTable::Layout{names_, runner_.batching().output_facts, data.options().kept_columns,
                                         media.ranker(), outputs.shows_all_values});
    }
    if (outputs.folder) folder_.emplace(*outputs.folder, names_);
  }

  std::unique_ptr<Report> run() && {
    const Stopwatch clock;
    report_->progress = runner_.run([&](std::span<const DataSample> samples, const DataSetProgress& progress) {
      for (const DataSample& sample : samples) take(sample);
      bar_.show(progress.samples, bad_, progress.share);
      return printed_.empty() || write_stdout(std::exchange(printed_, {}));
    });
    bar_.wipe();
    report_->progress.bad = bad_;
    // A run that came to nothing leaves an older table alone.
    const bool has_results = bad_ == 0 || bad_ < report_->progress.samples;
    if (table_ && has_results) table_->finish();
    for (const auto& path : {outputs_.table, outputs_.folder}) {
      if (path && has_results) report_->saved.push_back(*path);
    }
    report_->seconds = clock.seconds();
    report_->batch = runner_.batching().size();
    report_->threads = options_.thread_count();
    report_->notes = data_.notes();
    std::ranges::copy(quantised_output_notes(data_.model()), std::back_inserter(report_->notes));
    if (!runner_.batching().note().empty()) report_->notes.push_back(runner_.batching().note());
    if (bad_ > 0) report_->error = std::make_exception_ptr(summary_of_bad(has_results));
    if (!options_.json && (prints_results_ || (outputs_.table && is_standard_output(*outputs_.table)))) log_summary();
    return std::move(report_);
  }

 private:
  void take(const DataSample& sample) {
    if (sample.error) return take_bad(sample);
    if (prints_results_ || !has_good_) {
      RunReport result = result_of(sample);  // which refuses labels that fit no output
      if (prints_results_ && options_.json)
        report_->results.emplace_back(sample.id, std::move(result));
      else if (prints_results_ && !options_.quiet)
        printed_ += sample_text(sample.id, result, style_);
    }
    has_good_ = true;
    if (folder_) folder_->add(sample);
    if (!table_) return;
    if (std::optional<Error> misfit = table_->misfit(sample))
      return take_bad({.id = sample.id, .kept_cells = sample.kept_cells, .error = std::move(misfit)});
    table_->add(sample);
  }

  void take_bad(const DataSample& sample) {
    ++bad_;
    if (table_) table_->add(sample);
    if (report_->bad_samples.size() < kBadSamplesInJson)
      report_->bad_samples.push_back({sample.id, sample.error->message()});
    if (table_ && bad_ > kBadSamplesShownBesideTable) return;
    std::string text = printable(data_.describe(sample.id) + ": " + sample.error->message());
    if (!sample.error->hint.empty() && sample.error->hint != last_hint_)
      text += "\n  hint: " + printable(sample.error->hint);
    last_hint_ = sample.error->hint;
    bar_.wipe();
    text =
        Style(options_.colour, STDERR_FILENO).paint(Ink::Red, "bad sample:") + " " + with_short_names(text, options_);
    std::fputs((text + "\n").c_str(), stderr);
  }

  RunReport result_of(const DataSample& sample) {
    RunReport result;
    result.shows_all_values = outputs_.shows_all_values;
    for (size_t run = 0; run < sample.outputs.size(); ++run) {
      for (size_t i = 0; i < names_.size(); ++i)
        result.outputs.push_back({name_in_run(shown_names_[i], run, sample.outputs.size()), sample.outputs[run][i]});
    }
    media_.rank(result, !has_good_);
    return result;
  }

  Error summary_of_bad(bool has_results) const {
    Error error(
        fmt::format("{} of {} samples could not be read or run", grouped(bad_), grouped(report_->progress.samples)));
    if (table_ && has_results)
      error.hint = "the other results are saved, and the table's column of errors has each cause";
    return error;
  }

  // So that standard output holds nothing but results.
  void log_summary() {
    if (!options_.quiet)
      std::fputs(with_short_names(report_->text(Style(options_.colour, STDERR_FILENO)), options_).c_str(), stderr);
    report_->is_logged = true;
  }

  const Options& options_;
  DataSet& data_;
  const DataSetOutputs& outputs_;
  MediaOutputs& media_;
  DataSetRunner runner_;
  const bool prints_results_;
  const Style style_;
  ProgressBar bar_;
  std::vector<std::string> names_, shown_names_;
  std::optional<ResultTable> table_;
  std::optional<ResultFolder> folder_;
  std::unique_ptr<DataSetReport> report_ = std::make_unique<DataSetReport>();
  int64_t bad_ = 0;
  bool has_good_ = false;
  std::string printed_, last_hint_;
};

}  // namespace

std::unique_ptr<Report> run_data_set(const Options& options, const ValueOptions& values, const DataSetOptions& data,
                                     const DataSetOutputs& outputs, MediaOutputs& media) {
  if (!data.kept_columns.empty() && !outputs.table) fail<UsageError>("--keep-column needs --save-table");
  if (outputs.table && options.json && is_standard_output(*outputs.table))
    fail<UsageError>("the table and --json cannot both go to standard output");
  DataSet samples(open_file(options), options, values, data);
  if (outputs.dequantises) samples.dequantise_outputs();
  media.read_labels(samples.model());
  if (outputs.table && outputs.shows_all_values && !media.ranker())
    fail<UsageError>("--dump has no effect, as a table holds all values unless --top or --labels is given");
  if (outputs.table && samples.has_file(*outputs.table))
    fail_with_hint<UsageError>(fmt::format("'{}' is a sample, and would be overwritten", *outputs.table),
                               "write to another file");
  return DataSetRun(options, samples, outputs, media).run();
}

}  // namespace tract::app
