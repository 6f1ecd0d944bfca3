#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tract {

inline constexpr int32_t kBadCharacter = -1;

/// Takes one character from the front of `text`, which is not empty. Of an invalid one it takes the longest start
/// that could have been valid, as Unicode advises, and gives `kBadCharacter`.
int32_t take_character(std::string_view& text);

/// Whether UTF-8 can hold it.
constexpr bool is_character(int64_t code) { return code >= 0 && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff); }

void append_character(std::string& text, int32_t code);

/// Whether a character steers how text is shown: a C0 or C1 control, a line separator, a mark of direction or another
/// invisible format character, or a non-character. The two joiners, with which some scripts spell, do not count.
bool is_control(int32_t code);

/// Whether the rules of case look past it, as they do past an accent or an apostrophe: Unicode's Case_Ignorable.
bool is_case_ignorable(int32_t code);

/// The columns that it takes on a terminal.
int character_width(int32_t code);

}  // namespace tract
