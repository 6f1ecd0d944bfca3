#pragma once

// Timing a model, and finding where its time goes.

#include "core/inspect/benchmark.h"
#include "core/inspect/machine.h"
#include "core/inspect/row_times.h"
#include "core/inspect/timing.h"
#include "core/runtime/profiler.h"
