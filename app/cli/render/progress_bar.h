#pragma once

#include <cstddef>

namespace tract::app {

/// One line on stderr, if that is a terminal. It is wiped at the end.
class ProgressBar {
 public:
  ProgressBar(size_t total, bool is_wanted);
  ProgressBar(const ProgressBar&) = delete;
  ~ProgressBar();

  void show(size_t done, size_t failed) const;

 private:
  size_t total_;
  bool is_shown_;
};

}  // namespace tract::app
