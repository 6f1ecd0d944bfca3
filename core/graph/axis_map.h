#pragma once

#include "core/graph/op.h"

// The usual answers to `Op::axis_map`.
namespace tract {

/// The axes line up with the output's last ones.
AxisMap broadcast_axes(const Fact& input, const Fact& output);
/// The last `mixed_count` axes are mixed, and the others stay where they are.
AxisMap leading_axes(const Fact& input, int mixed_count);

}  // namespace tract
