#include "app/cli/render/text_layout.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdint>

#include "tract/text.h"

namespace tract::app {

size_t terminal_columns() {
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : SIZE_MAX;
}

size_t display_width(std::string_view text) {
  size_t width = 0;
  bool is_in_code = false;
  while (!text.empty()) {
    if (!is_in_code && text[0] >= ' ' && text[0] <= '~') {  // nearly all of a long listing
      text.remove_prefix(1);
      ++width;
      continue;
    }
    const int32_t code = take_character(text);
    is_in_code |= code == '\x1b';
    if (!is_in_code) width += character_width(code);
    is_in_code &= code != 'm';
  }
  return width;
}

size_t table_columns() { return terminal_columns() == SIZE_MAX ? 120 : terminal_columns(); }

std::string padded(std::string text, size_t width) {
  const size_t used = display_width(text);
  return used < width ? text.append(width - used, ' ') : text;
}

std::string shortened(const std::string& text, size_t width) {
  if (text.size() <= width) return text;
  const auto character_start = [&](size_t at) {
    while (at < text.size() && (text[at] & 0xc0) == 0x80) ++at;
    return at;
  };
  const size_t head = width / 3;
  return text.substr(0, character_start(head)) + "…" + text.substr(character_start(text.size() - (width - head - 1)));
}

std::string wrapped(std::string start, const std::vector<std::string>& words, const std::string& indent,
                    std::string_view gap) {
  static const size_t columns = terminal_columns();
  size_t used = display_width(start);
  for (const std::string& word : words) {
    const size_t width = display_width(word);
    const std::string_view before = &word == words.data() ? "" : gap;
    if (used + before.size() + width > columns && used > display_width(indent)) {
      start += "\n" + indent;
      used = display_width(indent);
    } else {
      start += before;
      used += before.size();
    }
    start += word;
    used += width;
  }
  return start + "\n";
}

}  // namespace tract::app
