#pragma once

// Holding a model against stored tensors, another model, an earlier stage or its format's own runtime.

#include "core/check/compare_model.h"
#include "core/check/output_checker.h"
