#pragma once

#include <chrono>
#include <cstddef>
#include <optional>

namespace tract::app {

/// One line on stderr, if that is a terminal. It is wiped at the end.
class ProgressBar {
 public:
  /// For work whose total is not known.
  explicit ProgressBar(bool is_wanted);
  /// A total of 0 is not known either.
  ProgressBar(size_t total, bool is_wanted);
  ProgressBar(const ProgressBar&) = delete;
  ~ProgressBar() { wipe(); }

  /// `share` stands in for the total. It draws at most ten times a second.
  void show(size_t done, size_t failed, std::optional<double> share = {});
  /// Makes room for other text.
  void wipe();

 private:
  using Clock = std::chrono::steady_clock;

  std::optional<size_t> total_;
  bool is_shown_;
  Clock::time_point start_ = Clock::now();
  std::optional<Clock::time_point> drawn_;
};

}  // namespace tract::app
