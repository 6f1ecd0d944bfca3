#pragma once

#include <algorithm>
#include <cstddef>

#include "core/kernels/threads.h"
#include "core/kernels/tuning.h"

namespace tract::kernels {

/// Into how many tasks to cut `cycles` of work that has `items` independent parts. There are a few for each worker,
/// so that one which is held up loses its last tasks to the others.
inline size_t task_count(size_t cycles, size_t items, size_t workers) {
  if (workers == 1) return 1;
  const size_t wanted =
      std::max(std::min(workers, cycles / tuning::kMinCyclesPerWorker), cycles / tuning::kCyclesPerExtraTask);
  const size_t tasks = std::clamp<size_t>(std::min(items, wanted), 1, tuning::kMaxTasksPerWorker * workers);
  return tasks > workers ? tasks / workers * workers : tasks;
}

/// Calls `body(begin, end, worker)` on ranges that cover [0, items). `threads` may be null.
template <class Body>
void split_work(Threads* threads, size_t items, size_t cycles_per_item, Body&& body) {
  const size_t tasks = threads == nullptr ? 1 : task_count(items * cycles_per_item, items, threads->available());
  if (tasks == 1) {
    if (items > 0) body(size_t{0}, items, 0);
    return;
  }
  threads->for_each(tasks,
                    [&](size_t task, int worker) { body(items * task / tasks, items * (task + 1) / tasks, worker); });
}

}  // namespace tract::kernels
