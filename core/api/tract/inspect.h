#pragma once

// What a model holds and costs, what is known of its tensors and why, and what it takes to run it: `Inspection`, with
// its `Listing`; `total_cost`; `outline_of`; `ModelStatistics`; `difference_between`; `Assertions`.

#include "core/inspect/advice.h"
#include "core/inspect/assertions.h"
#include "core/inspect/cost.h"
#include "core/inspect/difference.h"
#include "core/inspect/explanation.h"
#include "core/inspect/inspection.h"
#include "core/inspect/model_statistics.h"
#include "core/inspect/op_counts.h"
#include "core/inspect/outline.h"
#include "core/inspect/unknowns.h"
#include "core/model/likely_inputs.h"
#include "tract/tract.h"
