#pragma once

// Running a model as the command `run` does: `feed_model` gathers its inputs, `Execution` runs it whole or in pulses,
// and `StepRecorder` records its steps.

#include "core/inspect/step_recorder.h"
#include "core/model/execution.h"
#include "tract/tract.h"
