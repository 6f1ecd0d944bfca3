#pragma once

#include "core/graph/graph.h"

namespace tract {

/// Turns each assigned variable into an optional input of its name, which defaults to its saved value, and an output
/// "<name>/next". A variable that is used inside a branch or a loop is an Error.
/// Gives whether there was any.
bool expose_state(Graph& graph);

}  // namespace tract
