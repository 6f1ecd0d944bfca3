#pragma once

#include <cstddef>
#include <memory>

#include "core/base/function_ref.h"
#include "core/kernels/thread_trial.h"

namespace tract::kernels {

/// How many cores this process may run on.
int usable_cores();

/// The workers that one run may use. The calling thread is worker 0.
class Threads {
 public:
  explicit Threads(int count = 1);
  ~Threads();

  int count() const { return count_; }
  /// How many to cut work for: one, while a `ThreadTrial` keeps the others idle.
  int available() const { return count_ > 1 && !ThreadTrial::works_alone() ? count_ : 1; }

  /// Calls `body(task, worker)` for each task in [0, tasks). Two tasks never run at once on one worker,
  /// so `worker` can index scratch memory. `body` must not throw.
  void for_each(size_t tasks, FunctionRef<void(size_t task, int worker)> body);

 private:
  struct Workers;
  int count_;
  std::unique_ptr<Workers> pool_;
};

}  // namespace tract::kernels
