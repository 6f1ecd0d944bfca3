#pragma once

#include "core/facts/fact.h"

namespace tract::app {

/// The value of `-i name:@path`, for an input of which `fact` is known.
Tensor read_input_file(const std::string& path, const std::string& name, const Fact& fact);

/// `value` in an input's type. A conversion that would change an integer is an Error.
Tensor convert_input(const Tensor& value, const std::string& name, std::optional<Type> type);

}  // namespace tract::app
