#pragma once

// Timing a model and finding where its time goes: `Benchmark`, `measure`, `measure_with_gates`, `Profile`.

#include "core/inspect/benchmark.h"
#include "core/inspect/gates.h"
#include "core/inspect/machine.h"
#include "core/inspect/row_times.h"
#include "core/inspect/timing.h"
#include "core/runtime/profiler.h"
#include "tract/tract.h"
