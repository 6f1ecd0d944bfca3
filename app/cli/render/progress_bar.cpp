#include "app/cli/render/progress_bar.h"

#include <unistd.h>

#include <cstdio>
#include <utility>

#include "app/cli/render/amounts.h"
#include "tract/text.h"

namespace tract::app {

ProgressBar::ProgressBar(bool is_wanted) : is_shown_(is_wanted && isatty(STDERR_FILENO)) {}

ProgressBar::ProgressBar(size_t total, bool is_wanted) : ProgressBar(is_wanted && total != 1) {
  if (total > 0) total_ = total;
}

void ProgressBar::wipe() {
  if (std::exchange(drawn_, std::nullopt)) std::fputs("\r\x1b[K", stderr);
}

void ProgressBar::show(size_t done, size_t failed, std::optional<double> share) {
  constexpr size_t kWidth = 30;
  constexpr std::chrono::milliseconds kInterval(100);
  if (!is_shown_ || (drawn_ && Clock::now() - *drawn_ < kInterval)) return;
  drawn_ = Clock::now();
  if (total_) share = double(done) / double(*total_);
  std::string line = share ? fmt::format("[{:<{}}] ", std::string(size_t(kWidth * *share), '#'), kWidth) : "";
  line += fmt::format("{}{}, {} failed", grouped(int64_t(done)), total_ ? "/" + grouped(int64_t(*total_)) : "", failed);
  if (const double seconds = std::chrono::duration<double>(*drawn_ - start_).count(); seconds >= 1 && share > 0) {
    const auto left = int64_t(seconds * (1 - *share) / *share);
    line += fmt::format(", {}:{:02} left", left / 60, left % 60);
  }
  std::fputs(("\r" + line + "\x1b[K").c_str(), stderr);
}

}  // namespace tract::app
