#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace tract {

using ClassNames = std::map<int64_t, std::string>;

/// The labels of lines that each hold a class's number and its name: a table, or a numbered list. Empty if the lines
/// are only names. A table that gives a class twice, or has a row without a number, is an Error.
ClassNames read_label_table(const std::string& text);

/// "3", or "3.0" as a spreadsheet may have it.
std::optional<int64_t> class_number(std::string_view text);

std::string_view trimmed(std::string_view text, std::string_view unwanted = " \t");
/// Without the spaces and the quotes around it.
std::string unquoted(std::string_view text);

}  // namespace tract
