#pragma once

// Comparing a model with stored tensors, another model, an earlier stage or its format's own runtime:
// `compare_model`; and `check_outputs`, for outputs that you have already. `measure_activations` runs a model for its
// `ModelStatistics`.

#include "core/check/activations.h"
#include "core/check/compare_model.h"
#include "core/check/output_checker.h"
#include "tract/tract.h"
