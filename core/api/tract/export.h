#pragma once

// Simplifying a model and writing it out, once the result is shown to compute the same: `export_verified`.

#include "core/check/verified_export.h"
#include "tract/format.h"
#include "tract/tract.h"
