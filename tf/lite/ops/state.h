#pragma once

#include "tf/lite/ops/operator.h"

// A variable tensor is the state of a recurrent operator. It starts at zero, and lasts from one run to the next.
namespace tract::lite {

Outlet read_variable_tensor(Scope& scope, const Subgraph& subgraph, int64_t tensor, Builder& b);

/// Stores the next value of the state that `op` reads at that slot. One that a cut feeds is left alone.
void write_variable_tensor(Operator& op, size_t slot, Outlet value);

}  // namespace tract::lite
