#pragma once

#include "core/model/inputs/input_file.h"
#include "core/model/tensor_metadata.h"

// The calls of input_file.h, for an input of which the model's file says more than its type and shape.
namespace tract {

/// Pictures take the input's pixel range. Floats, pictures and sounds are quantised if the input is.
InputFile read_input_file(const std::string& path, const std::string& name, const Fact& fact,
                          const MediaOptions& options, const TensorMetadata& metadata);

/// Floats for a quantised input are real numbers, and are quantised. `note` is then set to say so.
Tensor convert_input(const Tensor& value, const std::string& name, std::optional<Type> type,
                     const TensorMetadata& metadata, std::string* note = nullptr);

}  // namespace tract
