#pragma once

#include "core/graph/graph.h"

// What the nodes downstream of a value can tell about it. A rewrite that keeps a value only up to rounding, or up to
// the sign of a zero, asks here first. In doubt, the answer is yes.
//
// An output with a name goes to the user, for whom rounding is no difference. One without goes to nodes out of sight.
namespace tract {

/// Whether its last bit may decide between two integers, between two branches, or between a number and NaN.
bool is_last_bit_read(const Graph& graph, Outlet value);
/// The same for a value that may be exact, such as a scaled pixel. A sum of such values, or their product with whole
/// numbers, may be exact too, and so does not hide the last bit.
bool is_exact_value_read(const Graph& graph, Outlet value);
/// Whether it matters on which side of zero it lies, -0 and 0 included: to a divisor, an Atan2 or a Sqrt, say.
bool is_zero_sign_read(const Graph& graph, Outlet value);

/// A copy of a branch or of a loop's body, whose outputs have no names.
Graph with_unnamed_outputs(Graph body);

}  // namespace tract
