#include "app/cli/render/progress_bar.h"

#include <unistd.h>

#include <cstdio>

#include "tract/text.h"

namespace tract::app {

ProgressBar::ProgressBar(size_t total, bool is_wanted)
    : total_(total), is_shown_(is_wanted && total > 1 && isatty(STDERR_FILENO)) {}

ProgressBar::~ProgressBar() {
  if (is_shown_) std::fputs("\r\x1b[K", stderr);
}

void ProgressBar::show(size_t done, size_t failed) const {
  constexpr size_t kWidth = 30;
  if (!is_shown_) return;
  const std::string bar(kWidth * done / total_, '#');
  std::fputs(fmt::format("\r[{:<{}}] {}/{}, {} failed", bar, kWidth, done, total_, failed).c_str(), stderr);
}

}  // namespace tract::app
