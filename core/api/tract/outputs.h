#pragma once

// Outputs as people read them: `rank_classes` and `Labels` for scores, `as_picture` and `png_of` for pictures.
// `statistics_of` sums up any numbers, and `dequantise_outputs` makes a quantised model give real ones.

#include "core/inspect/outputs/output_ranker.h"
#include "core/inspect/outputs/picture_output.h"
#include "core/inspect/outputs/ranking.h"
#include "core/model/real_numbers.h"
#include "core/tensor/statistics.h"
#include "tract/tract.h"
