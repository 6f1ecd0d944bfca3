#include "app/terminal.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "core/base/error.h"
#include "core/base/utf8.h"

namespace tract::app {
namespace {

enum class Level { Detail, Note, Nothing };
Level least_level = Level::Note;

void log(Level level, const std::string& message) {
  if (level >= least_level) std::fputs((printable(message) + '\n').c_str(), stderr);
}

}  // namespace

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

Style::Style(Colour colour, int descriptor) {
  const char* no_colour = std::getenv("NO_COLOR");
  has_colour_ =
      colour == Colour::Always || (colour == Colour::Auto && isatty(descriptor) && !(no_colour && *no_colour));
}

std::string Style::paint(Ink ink, std::string_view text) const {
  constexpr std::array kCodes = {1, 2, 31, 32, 33, 34, 35, 36};
  return has_colour_ && !text.empty() ? fmt::format("\x1b[{}m{}\x1b[0m", kCodes[size_t(ink)], text) : std::string(text);
}

bool write_stdout(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) == bytes.size() && std::fflush(stdout) == 0) return true;
  if (errno != EPIPE) fail("cannot write to standard output: {}", std::strerror(errno));
  return false;
}

void set_up_log(const Options& options) {
  least_level = options.quiet ? Level::Nothing : options.verbosity > 0 ? Level::Detail : Level::Note;
}

void log_warning(const std::string& message) { log(Level::Note, "warning: " + message); }
void log_note(const std::string& message) { log(Level::Note, message); }
void log_detail(const std::string& message) { log(Level::Detail, message); }

}  // namespace tract::app
