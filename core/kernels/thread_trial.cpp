#include "core/kernels/thread_trial.h"

#include <algorithm>
#include <chrono>

#include "core/kernels/forced_workers.h"
#include "core/kernels/tuning.h"

namespace tract::kernels {
namespace {

enum class Way { Undecided, Shared, Alone };
thread_local Way current_way = Way::Undecided;

}  // namespace

bool ThreadTrial::works_alone() { return current_way == Way::Alone && !workers_are_forced(); }

void ThreadTrial::run(FunctionRef<void()> body) {
  using Clock = std::chrono::steady_clock;
  if (current_way != Way::Undecided) return body();
  struct Restore {
    ~Restore() { current_way = Way::Undecided; }
  } restore;
  current_way = next_is_alone() ? Way::Alone : Way::Shared;
  if (runs_to_trial_ > 0) {
    body();
    return note(0);
  }
  const Clock::time_point start = Clock::now();
  body();
  note(std::chrono::duration<double>(Clock::now() - start).count());
}

void ThreadTrial::note(double seconds) {
  if (runs_to_trial_ > 0) {
    --runs_to_trial_;
    return;
  }
  double& best = next_is_alone() ? best_alone_ : best_shared_;
  best = trial_step_ % kRunsEachWay == 0 ? seconds : std::min(best, seconds);
  ++trial_step_;
  const bool is_long = trial_step_ == kRunsEachWay && best_shared_ > tuning::kLongRunSeconds;
  if (!is_long && trial_step_ < 2 * kRunsEachWay) return;
  keeps_alone_ = !is_long && best_alone_ < best_shared_;
  trial_step_ = 0;
  runs_to_trial_ = static_cast<int64_t>(
      std::max(tuning::kMinRunsBetweenTrials, tuning::kSecondsBetweenTrials / std::max(best, 1e-7)));
}

}  // namespace tract::kernels
