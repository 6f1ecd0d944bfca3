#pragma once

#include "core/passes/pass.h"

namespace tract {

/// `run_passes`, except that bodies stay as they are.
void run_passes_outside_bodies(Graph& graph, const std::vector<Pass>& passes);

}  // namespace tract
