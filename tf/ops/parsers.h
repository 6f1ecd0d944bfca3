#pragma once

#include "tf/import_graph.h"

namespace tract::tf {

/// A feature of the Examples that a model parses.
struct ParsedFeature {
  std::string name;
  /// Which can be fed in place of the Examples: one for a dense feature; values and splits for a ragged one; indices,
  /// values and shape for a sparse one.
  std::vector<End> tensors;
};

/// For a model on which no pass has run.
std::vector<ParsedFeature> parsed_features(const ImportedGraph& model);

}  // namespace tract::tf
