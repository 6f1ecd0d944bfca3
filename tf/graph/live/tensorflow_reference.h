#pragma once

#include "core/check/reference.h"

namespace tract::tf {

/// TensorFlow itself, in a Python of its own. The model is analysed, and must outlive the reference.
std::unique_ptr<Reference> tensorflow_reference(const Model& model, const std::string& python);

}  // namespace tract::tf
