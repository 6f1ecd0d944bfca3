#pragma once

#include "core/inspect/model_statistics.h"

namespace tract {

/// Runs an analysed model, and fills in the statistics of its float inputs and of the float tensors that depend on
/// them. A tensor with several values, in a loop or over successive runs, is given by the one that reaches furthest.
void measure_activations(const Model& model, const std::vector<Tensors>& runs, const RunOptions& options,
                         ModelStatistics& statistics);

}  // namespace tract
