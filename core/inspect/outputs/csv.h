#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tract {

using CsvRow = std::vector<std::string>;

/// The cells without their quotes or the spaces around them. Empty cells at the end of a row, and empty rows, are left
/// out.
std::vector<CsvRow> read_csv(std::string_view text, char delimiter);

}  // namespace tract
