#include "app/cli/terminal.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "tract/text.h"

namespace tract::app {
Style::Style(Colour colour, int descriptor) {
  const char* no_colour = std::getenv("NO_COLOR");
  has_colour_ =
      colour == Colour::Always || (colour == Colour::Auto && isatty(descriptor) && !(no_colour && *no_colour));
}

std::string Style::paint(Ink ink, std::string_view text) const {
  constexpr std::array kCodes = {1, 2, 31, 32, 33, 34, 35, 36};
  return has_colour_ && !text.empty() ? fmt::format("\x1b[{}m{}\x1b[0m", kCodes[size_t(ink)], text) : std::string(text);
}

std::string with_short_names(std::string_view text, const Options& options) {
  if (!options.short_names) return std::string(text);
  const auto is_typed = [&](std::string_view name) {
    return std::ranges::any_of(options.words, [&](const std::string& word) { return word.find(name) != word.npos; });
  };
  std::string shown;
  while (!text.empty()) {
    // The letters of a colour code are no part of the name after it.
    const size_t code = std::min(text.find('\x1b'), text.size());
    const size_t end = std::min(text.find('m', code), text.size() - 1) + 1;
    shown.append(options.short_names->in_text(text.substr(0, code), is_typed)).append(text.substr(code, end - code));
    text.remove_prefix(end);
  }
  return shown;
}

bool write_stdout(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) == bytes.size() && std::fflush(stdout) == 0) return true;
  if (errno != EPIPE) fail("cannot write to standard output: {}", std::strerror(errno));
  return false;
}

void set_up_log(const Options& options) {
  set_log_level(options.quiet ? LogLevel::Nothing : options.verbosity > 0 ? LogLevel::Detail : LogLevel::Note);
}

}  // namespace tract::app
