#pragma once

#include "core/facts/fact.h"
#include "core/model/inputs/media_options.h"

namespace tract {

struct Converted {
  Tensor value;
  /// What the file held, and then each thing that was done to it.
  std::vector<std::string> steps;
};

// Each makes a file's bytes into the value of an input of which `fact` is known.
Converted convert_picture(std::string_view bytes, const Fact& fact, const MediaOptions& options);
Converted convert_sound(std::string_view bytes, const Fact& fact, const MediaOptions& options);

/// Floats as `type`: rounded and clamped if it holds integers.
Tensor rounded_to(Tensor values, Type type);

}  // namespace tract
