#pragma once

// Simplifying a model and writing it out, once the result is shown to compute the same.

#include "core/check/verified_export.h"
#include "tract/format.h"
