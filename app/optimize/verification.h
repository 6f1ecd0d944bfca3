#pragma once

#include "app/input_values.h"
#include "core/tensor/closeness.h"
#include "tf/export/export_model.h"

namespace tract::app {

/// What came of running a model and its export on the same inputs.
struct Verification {
  struct Check {
    std::string output;
    Closeness closeness;
    /// Those that are off by no more than the old model's own are when the last bits of its weights change.
    int64_t unstable_elements = 0;
    bool holds = false;
  };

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
