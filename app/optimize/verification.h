#pragma once

#include "app/input_values.h"
#include "core/check/comparison.h"
#include "tf/export/export_model.h"

namespace tract::app {

/// What came of running a model and its export on the same inputs.
struct Verification {
  struct Check {
    std::string output;
    Comparison comparison;
  };

  /// For each output, from the inputs on which it came off worst.
  std::vector<Check> checks;
  /// How the two differ.
  std::vector<std::string> failures;
  /// Why they were not compared, and what would help.
  std::string obstacle, hint;
  /// What was drawn, defaulted or bound.
  std::vector<std::string> notes;
};

/// What to compare, and on which inputs.
struct Trial {
  std::shared_ptr<const tf::ModelFile> old_file, new_file;
  const Options& options;
  const ValueOptions& values;
  Tolerance tolerance;
  /// The graph that was written, and what its ends are called in the new file.
  const Graph& graph;
  const tf::ExportedModel& exported;
};

/// Neither side is rewritten for this, so a wrong rewrite cannot hide by applying to both.
Verification verify(const Trial& trial);

}  // namespace tract::app
