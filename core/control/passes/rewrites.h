#pragma once

#include "core/passes/pass.h"

namespace tract::ops {

// regions.cpp
std::optional<Patch> take_branch(Match& match);
std::optional<Patch> drop_true_assertion(Match& match);
std::optional<Patch> drop_idle_await(Match& match);
std::optional<Patch> settle_bodies(Match& match);
std::optional<Patch> prune_region(Match& match);

// variables.cpp
std::optional<Patch> read_constant_variable(Match& match);
std::optional<Patch> expose_variable(Match& match);

// loop_to_scan.cpp
std::optional<Patch> loop_to_scan(Match& match);

// hoist.cpp
std::optional<Patch> hoist(Match& match);
std::optional<Patch> split_step_product(Match& match);

// lists.cpp
std::optional<Patch> unstack_to_list(Match& match);
std::optional<Patch> read_stacked_list(Match& match);

}  // namespace tract::ops
