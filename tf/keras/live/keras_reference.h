#pragma once

#include "core/check/reference.h"

namespace tract::keras {

/// Keras itself, of the file's generation, in a Python of its own. A model with any layer that could hold or name code
/// is an Error. The model is analysed, and must outlive the reference.
std::unique_ptr<Reference> keras_reference(const Model& model, const std::string& python);

}  // namespace tract::keras
