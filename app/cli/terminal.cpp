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

bool write_stdout(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) == bytes.size() && std::fflush(stdout) == 0) return true;
  if (errno != EPIPE) fail("cannot write to standard output: {}", std::strerror(errno));
  return false;
}

void set_up_log(const Options& options) {
  set_log_level(options.quiet ? LogLevel::Nothing : options.verbosity > 0 ? LogLevel::Detail : LogLevel::Note);
}

}  // namespace tract::app
