#include "core/base/printable.h"

#include <algorithm>
#include <cstring>

#include "core/base/error.h"
#include "core/base/utf8.h"

namespace tract {

std::string printable(std::string_view text) {
  if (std::ranges::all_of(text, [](char letter) { return letter >= ' ' && letter <= '~'; })) return std::string(text);
  std::string plain;
  while (!text.empty()) {
    const std::string_view rest = text;
    const int32_t code = take_character(text);
    const std::string_view bytes = rest.substr(0, rest.size() - text.size());
    if (code != kBadCharacter && !is_control(code)) {
      plain += bytes;
    } else if (code == '\n' || code == '\r' || code == '\t') {
      plain += code == '\n' ? "\\n" : code == '\r' ? "\\r" : "\\t";
    } else if (code < 0x80) {
      for (const unsigned char byte : bytes) plain += fmt::format("\\x{:02x}", byte);
    } else {
      plain += code <= 0xffff ? fmt::format("\\u{:04x}", code) : fmt::format("\\U{:08x}", code);
    }
  }
  return plain;
}

std::string shell_word(std::string_view text) {
  const auto is_safe = [](unsigned char letter) {
    return std::isalnum(letter) || (letter && std::strchr("_-+=/.,:@%", letter));
  };
  if (!text.empty() && std::ranges::all_of(text, is_safe)) return std::string(text);
  const bool needs_escapes = printable(text) != text;
  std::string word = needs_escapes ? "$'" : "'";
  for (const unsigned char letter : text) {
    if (needs_escapes && !is_safe(letter)) {
      word += fmt::format("\\x{:02x}", letter);
    } else {
      word += letter == '\'' ? "'\\''" : std::string(1, char(letter));
    }
  }
  return word + "'";
}

}  // namespace tract
