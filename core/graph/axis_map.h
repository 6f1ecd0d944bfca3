#pragma once

#include "core/graph/graph.h"

// The usual answers to `Op::axis_map`, and the way to ask it of a node.
namespace tract {

// Kinds of `kMixed`, which let a refusal say more. Test for all three with `is_mixed`.
constexpr int kReversed = -2;
/// Another input says which of its slices are taken.
constexpr int kIndexed = -3;

constexpr bool is_mixed(int mapped_axis) { return mapped_axis < 0; }

/// The axes line up with the output's last ones.
AxisMap broadcast_axes(const Fact& input, const Fact& output);
/// The last `mixed_count` axes are mixed, and the others stay where they are.
AxisMap leading_axes(const Fact& input, int mixed_count);
AxisMap mixed_axes(const Fact& input);
/// `axis` is mixed, and the later ones move by `shift`. All are mixed if `axis` is not known.
AxisMap axes_around(const Fact& input, std::optional<int64_t> axis, int shift = 0);

/// The map of each input of a node. Nothing unless all its ranks are known and its op tells.
std::optional<std::vector<AxisMap>> axis_maps(const Graph& graph, NodeId id);

}  // namespace tract
