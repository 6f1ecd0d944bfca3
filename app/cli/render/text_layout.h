#pragma once

#include <string>
#include <vector>

namespace tract::app {

/// In characters, leaving out colour codes.
size_t display_width(std::string_view text);

/// SIZE_MAX if standard output is no terminal.
size_t terminal_columns();
/// For a table that must have some width: those of the terminal, or else 120.
size_t table_columns();

std::string padded(std::string text, size_t width);

/// UTF-8 text of no more than `width` characters, with "…" in place of its middle.
std::string shortened(const std::string& text, size_t width);

/// `start`, then the words with `gap` between them, and a newline. If standard output is a terminal, words that do
/// not fit go on further lines after `indent`; elsewhere it is one line, for grep.
std::string wrapped(std::string start, const std::vector<std::string>& words, const std::string& indent,
                    std::string_view gap = " ");

}  // namespace tract::app
