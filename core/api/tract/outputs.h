#pragma once

// Outputs as people read them: `rank_classes` and `Labels` for scores, `as_picture` and `png_of` for pictures.

#include "core/inspect/outputs/picture_output.h"
#include "core/inspect/outputs/ranking.h"
#include "tract/tract.h"
