#pragma once

// Counts, sizes and times, as people read them.

#include <string>

#include "tract/tract.h"

namespace tract::app {

/// "1,234,567".
std::string grouped(int64_t number);
/// "7840", "1.23M".
std::string count_text(double number);
/// "1.23M", "1.23M*N + 512"; "?" if unknown.
std::string amount_text(const Dim& amount);
/// "1.5 MiB", "1.5 MiB*N".
std::string bytes_text(const Dim& bytes);
/// "2.38 ms", "41.2 µs".
std::string describe_seconds(double seconds);

}  // namespace tract::app
