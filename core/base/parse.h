#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tract {

// Text that is not wholly such a number is a UsageError.
int64_t parse_integer(std::string_view text, int64_t least = INT64_MIN);
double parse_real(std::string_view text);

std::vector<std::string> split(std::string_view text, char separator);

}  // namespace tract
