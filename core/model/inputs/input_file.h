#pragma once

#include "core/facts/fact.h"
#include "core/model/inputs/media_options.h"

namespace tract {

struct InputFile {
  enum class Kind { Array, Bytes, Picture, Sound };

  Kind kind;
  Tensor value;
  /// What was done to a picture or a sound, as one line; empty for the other kinds.
  std::string note;
};

/// `-i name:@path`, for an input of which `fact` is known. The file is recognised by its content.
InputFile read_input_file(const std::string& path, const std::string& name, const Fact& fact,
                          const MediaOptions& options);

/// `value` in an input's type. A conversion that would change an integer is an Error.
Tensor convert_input(const Tensor& value, const std::string& name, std::optional<Type> type);

}  // namespace tract
