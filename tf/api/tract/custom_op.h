#pragma once

// What it takes to add an op of one's own: `Op`, its rules' `Solver`, and `tf::registry()`.

#include "core/ops/build.h"
#include "tf/graph/importer.h"
#include "tract/tract.h"
