#pragma once

#include "app/cli/run/run_report.h"
#include "tract/data.h"

namespace tract::app {

struct DataSetReport : Report {
  struct BadSample {
    SampleId id;
    std::string message;
  };

  std::string text(const Style& style) const override;
  void json(Json& document) const override;

  std::vector<std::string> notes;
  DataSetProgress progress;
  int64_t batch = 1;
  int threads = 1;
  double seconds = 0;
  /// The files and folders that were written.
  std::vector<std::string> saved;
  /// The first ones.
  std::vector<BadSample> bad_samples;
  /// Of the good samples, for JSON, if they are saved nowhere else.
  std::vector<std::pair<SampleId, RunReport>> results;
  /// Whether the results took standard output, so that the summary has gone to the log.
  bool is_logged = false;
};

/// A line for each output of a sample.
std::string sample_text(const SampleId& id, const RunReport& result, const Style& style);

}  // namespace tract::app
