#pragma once

#include "core/passes/pass.h"

// Rewrites that undo the ways in which TensorFlow and Keras spell things. Each is defined in the file of its name.
namespace tract::tf {

std::vector<Rewrite> window_idioms();
std::vector<Rewrite> activation_idioms();
std::vector<Rewrite> normalisation_idioms();

}  // namespace tract::tf
