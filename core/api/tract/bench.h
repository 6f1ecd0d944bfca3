#pragma once

// Timing a model and finding where its time goes: `Benchmark`, `measure`, `measure_with_gates`, `Profile`.
// `BenchGroup` and `speedup_over` compare models, and `sweep_points` varies the conditions.

#include "core/inspect/bench_group.h"
#include "core/inspect/benchmark.h"
#include "core/inspect/gates.h"
#include "core/inspect/machine.h"
#include "core/inspect/row_times.h"
#include "core/inspect/speedup.h"
#include "core/inspect/timing.h"
#include "core/runtime/profiler.h"
#include "tract/tract.h"
