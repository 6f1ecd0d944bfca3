#pragma once

#include <algorithm>
#include <cstddef>

#include "core/kernels/threads.h"

namespace tract::kernels {

/// Calls `body(begin, end, worker)` on ranges that cover [0, items). They go to several threads only where the work
/// repays waking them and moving the data to their caches. `threads` may be null.
template <class Body>
void split_work(Threads* threads, size_t items, size_t cycles_per_item, Body&& body) {
  constexpr size_t kLeastCyclesPerTask = 20'000;
  const size_t workers = threads == nullptr ? 1 : threads->count();
  const size_t tasks = workers == 1 ? 1 : std::min({items, 4 * workers, items * cycles_per_item / kLeastCyclesPerTask});
  if (tasks <= 1) {
    if (items > 0) body(size_t{0}, items, 0);
    return;
  }
  const size_t even = tasks > workers ? tasks / workers * workers : tasks;
  threads->for_each(even,
                    [&](size_t task, int worker) { body(items * task / even, items * (task + 1) / even, worker); });
}

}  // namespace tract::kernels
