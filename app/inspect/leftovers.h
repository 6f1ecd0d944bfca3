#pragma once

#include "app/open_model.h"

namespace tract::app {

/// Something that only training needs, and that changes the results if it runs.
struct Leftover {
  std::string node, description;
  /// The tensors and values for `--fix` that remove it. Empty if nothing does.
  std::vector<std::pair<std::string, std::string>> fixes;
};

/// Training flags, dropout and batch norm on the batch's own statistics, in a model on which no pass has run.
/// If the outputs are the default ones, also an optimiser, since they are then losses and metrics.
std::vector<Leftover> find_leftovers(const OpenModel& model, bool has_default_outputs);

}  // namespace tract::app
