#pragma once

#include "core/passes/pass.h"

// The parts of normalisation. Each is defined in the file of its name.
namespace tract::declutter {

std::vector<Rewrite> identities();
std::vector<Rewrite> neutral_arithmetic();
std::vector<Rewrite> reshapes();
std::vector<Rewrite> transposes();
std::vector<Rewrite> affine_chains();
/// Only weight folding needs it: a lowered layer takes such a chain in as it stands.
Rewrite affine_chain_after_product();
std::vector<Rewrite> weight_folding();

/// Part of `reshapes`, for passes that leave pairs of them behind.
Rewrite reshape_merging();

/// Part of `transposes`, in transpose_chains.cpp.
Rewrite transpose_chain_merging();

// In concatenations.cpp.
Rewrite concatenation_merging();
/// Saves nodes, but separates activations from the products that code generation would fuse them into.
Rewrite activation_sharing();

size_t merge_common_subexpressions(Graph& graph);
size_t drop_proven_checks(Graph& graph);

/// Passes that keep the graph as it was spelt, so that idioms can still be recognised afterwards.
std::vector<Pass> simplifying_passes();
/// Passes that move and merge nodes.
std::vector<Pass> reordering_passes();

Pass pass_of(std::string name, const std::vector<std::vector<Rewrite>>& groups);

}  // namespace tract::declutter
