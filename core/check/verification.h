#pragma once

#include "core/check/comparison.h"
#include "core/model/inputs/input_values.h"

namespace tract {

/// What came of running a model and its export on the same inputs.
struct Verification {
  struct Output {
    std::string name;
    Comparison comparison;
  };

  /// For each output, from the inputs on which it differs most.
  std::vector<Output> outputs;
  /// How the two differ.
  std::vector<std::string> failures;
  /// Why they were not compared, and what would help.
  std::string obstacle, hint;
  /// Notes on inputs that were drawn or defaulted, and on symbols that were bound.
  std::vector<std::string> notes;
};

/// What to compare, and on which inputs.
struct ExportTrial {
  std::shared_ptr<const ModelFile> old_file, new_file;
  const ModelOptions& options;
  int threads;
  const ValueOptions& values;
  Tolerance tolerance;
  /// The graph that was written, and what its inputs and outputs are called in the new file.
  const Graph& graph;
  const ExportedModel& exported;
};

/// Neither side is rewritten for this, so a wrong rewrite cannot hide by applying to both.
Verification verify(const ExportTrial& trial);

}  // namespace tract
