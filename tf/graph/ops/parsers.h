#pragma once

#include "core/model/model_file.h"

namespace tract::tf {

/// The tensors that can be fed in place of the Examples that a model parses: one for a dense feature; values and splits
/// for a ragged one; indices, values and shape for a sparse one. For a model on which no pass has run.
std::vector<OptionalInput> parsed_features(const ImportedGraph& model);

}  // namespace tract::tf
