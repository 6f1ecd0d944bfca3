#pragma once

// For tests, whose work is too small to reach a worker.

#include <cstddef>

namespace tract::kernels {

/// While set, every `Threads` of the process gives a worker at least one task of each job that has several, however
/// short the job is and however few cores there are.
void force_workers(bool forced);
bool workers_are_forced();

/// How many tasks workers have run while they were forced, not counting the callers' own.
size_t forced_worker_tasks();

}  // namespace tract::kernels
