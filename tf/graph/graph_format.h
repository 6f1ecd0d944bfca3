#pragma once

#include "core/model/format.h"

namespace tract::tf {

/// GraphDefs, binary or text, SavedModels and checkpoints. It writes frozen GraphDefs.
const Format& graph_format();

}  // namespace tract::tf
