#pragma once

#include "core/passes/pass.h"

// Rewrites that undo the ways in which exporters spell one op as many. Each is defined in the file of its name.
namespace tract::idioms {

std::vector<Rewrite> window_idioms();
std::vector<Rewrite> activation_idioms();
std::vector<Rewrite> normalisation_idioms();
/// They expect the normal form of transposes and reshapes.
std::vector<Rewrite> attention_idioms();

}  // namespace tract::idioms
