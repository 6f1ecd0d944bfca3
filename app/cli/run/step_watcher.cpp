#include "app/cli/run/step_watcher.h"

namespace tract::app {

void StepWatcher::declare(Flags& flags) {
  flags.add("--steps", recorder.lists_steps,
            "Show the result of every step; with --pass type, of every node of the file");
  flags.add("--save-steps", "FILE", path_, "Write those results to an .npz, under the model's tensor names");
  flags.add("--assert-sane-floats", recorder.checks_floats, "Fail at the first step that gives a NaN or an infinity");
}

void StepWatcher::watch(Session& session) {
  recorder.keeps_tensors = path_.has_value();
  if (is_wanted()) session.observer = &recorder;
}

void StepWatcher::finish(RunReport& report) {
  if (path_) write_npz(*path_, recorder.tensors);
  if (!recorder.first_non_finite.empty()) report.failures.push_back(recorder.first_non_finite);
  report.steps = std::move(recorder.steps);
}

}  // namespace tract::app
