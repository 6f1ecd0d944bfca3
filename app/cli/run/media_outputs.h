#pragma once

#include "app/cli/flags.h"
#include "app/cli/overwriting.h"
#include "app/cli/run/run_report.h"

namespace tract::app {

/// The options of `run` that show outputs as classes, or save them as pictures.
class MediaOutputs {
 public:
  void declare(Flags& flags);
  /// Before the run, so that a slip costs no wait. A piped run keeps no outputs.
  void check(bool is_piped) const;
  /// Reads the labels: those of `--labels`, or else those that the model carries.
  void read_labels(const Model& model);
  /// Where the pictures may go. Whether a request is NAME=FILE shows only once the outputs are known.
  Paths picture_paths() const;
  const std::optional<std::string>& labels_path() const { return labels_; }
  /// Adds the rankings of the report's outputs, and writes the pictures.
  void finish(RunReport& report);

  /// Null unless classes are asked for.
  OutputRanker* ranker() { return ranker_ ? &*ranker_ : nullptr; }
  /// Adds the rankings alone. If it `must_fit`, it is an Error that no output can be ranked.
  void rank(RunReport& report, bool must_fit);

 private:
  void save_picture(const std::string& request, RunReport& report) const;

  std::optional<int64_t> top_, label_offset_;
  std::optional<std::string> labels_;
  std::vector<std::string> pictures_;
  std::optional<std::pair<double, double>> picture_range_;

  std::optional<Labels> class_names_;
  std::optional<OutputRanker> ranker_;
};

}  // namespace tract::app
