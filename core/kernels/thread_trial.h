#pragma once

#include <cstdint>

#include "core/base/function_ref.h"

namespace tract::kernels {

/// Whether threads help a short run depends on how near the cores are to each other, which only timing can tell and
/// which changes on a virtual machine. This times a few runs each way now and then, and keeps to the faster way.
class ThreadTrial {
 public:
  /// Calls `body`, during which every `Threads` on this thread may leave its workers idle.
  /// Inside another trial's body it only calls it.
  void run(FunctionRef<void()> body);

  /// What `run` is made of: how to do the next run, and how long that took.
  bool next_is_alone() const { return runs_to_trial_ > 0 ? keeps_alone_ : trial_step_ >= kRunsEachWay; }
  void note(double seconds);

  /// Whether this thread is in a run that is to be done alone.
  static bool works_alone();

 private:
  static constexpr int kRunsEachWay = 4;

  int64_t runs_to_trial_ = 200;  // the first runs pack weights and start the workers
  int trial_step_ = 0;
  double best_shared_ = 0;
  double best_alone_ = 0;
  bool keeps_alone_ = false;
};

}  // namespace tract::kernels
