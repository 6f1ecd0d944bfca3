#pragma once

#include "core/tensor/tensor.h"

// Values as the cells of a table, with the fewest digits that give them back exactly.
namespace tract {

/// An element that is no string. A NaN is "nan" whatever its sign.
void append_number(std::string& text, const Tensor& tensor, int64_t index);

/// In quotes. Bytes that are not UTF-8 are replaced, and control characters escaped.
void append_json_string(std::string& json, std::string_view text);

/// Nested lists, without a first axis of size 1. What JSON has no number for is a string, such as "nan".
void append_json_values(std::string& json, const Tensor& tensor);

}  // namespace tract
