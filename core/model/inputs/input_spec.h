#pragma once

#include "core/facts/fact.h"

namespace tract {

/// What `-i` says of one input.
struct InputSpec {
  /// As typed.
  std::string text;
  /// Empty if the input is meant by position.
  std::string name;
  Fact fact;
  /// The text after '='.
  std::optional<std::string> values;
  /// The path after '@'.
  std::optional<std::string> file;
};

/// `[name:]dim,dim,...[,type][=v,v,...]`, `name=v,v,...` or `[name:]@file`. Bad text is a UsageError.
InputSpec parse_input_spec(const std::string& text);

/// A tensor from values between commas. One value fills any shape. Their count settles an open dim, and an unknown
/// shape is a scalar or a vector.
Tensor parse_values(const std::string& text, const Fact& fact);

}  // namespace tract
