#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tract {

std::string join(std::span<const std::string> parts, std::string_view separator);

/// "1 input", "2 inputs".
std::string counted(int64_t count, std::string_view noun);

/// "1.5 MiB".
std::string describe_bytes(double bytes);

/// "did you mean 'a' or 'b'?", from the candidates nearest to `name`; empty if there are none.
std::string suggest(std::string_view name, std::span<const std::string> candidates);

}  // namespace tract
