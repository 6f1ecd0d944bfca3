// Part of every test program. Left alone, workers wait for more work than a test has.

#include "core/kernels/forced_workers.h"

namespace {

const struct AtStart {
  AtStart() noexcept { tract::kernels::force_workers(true); }
} kAtStart;

}  // namespace
