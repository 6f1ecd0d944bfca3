#pragma once

#include "core/passes/pass.h"

namespace tract {

/// Runs each pass in turn until it changes nothing. Bodies stay as they are.
void run_each_pass(Graph& graph, const std::vector<Pass>& passes, PassLog* log = nullptr);

/// The same, and then on the bodies that are left, as their own plans would.
void run_each_pass_everywhere(Graph& graph, const std::vector<Pass>& passes, PassLog* log);

}  // namespace tract
