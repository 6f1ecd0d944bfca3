#pragma once

#include <nlohmann/json.hpp>

#include "app/cli/command.h"

namespace tract::app {

/// Null for an empty string.
Json text_or_null(const std::string& text);
/// NaN and the infinities, which JSON lacks, are the strings "nan", "inf" and "-inf".
Json real_json(double value);
/// An integer, an expression or null.
Json dim_json(const Dim& dim);

/// Adds "type" and "shape". An unknown rank is a null shape.
void add_fact(Json& object, const Fact& fact);

/// {"name", "type", "shape"}.
Json tensor_json(const std::string& name, const Fact& fact);

/// The first `limit` elements, flat. NaN and the infinities are as in `real_json`.
Json values_json(const Tensor& tensor, int64_t limit);

/// With a final newline. Bytes that are not UTF-8 are replaced, and control characters escaped.
std::string json_text(const Json& document);

}  // namespace tract::app
