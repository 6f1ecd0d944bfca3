#pragma once

#include "app/cli/run/run_report.h"

namespace tract::app {

/// The flags `--steps`, `--save-steps` and `--assert-sane-floats`.
class StepWatcher {
 public:
  void declare(Flags& flags);
  bool is_wanted() const { return recorder.lists_steps || path_ || recorder.checks_floats; }
  const std::optional<std::string>& save_path() const { return path_; }

  void watch(Session& session);
  /// Writes the file, and hands over what was seen.
  void finish(RunReport& report);

  StepRecorder recorder;

 private:
  std::optional<std::string> path_;
};

}  // namespace tract::app
