#pragma once

#include "core/ops/math/segment.h"

namespace tract::ops {

/// (values, [low, high], bins). Values outside the range count in the bins at its ends.
OpPtr histogram(Type count_type);

/// (..., weights) -> a sparse tensor of the values that occur in each row; see `BinRows` for the first inputs, less
/// the bins. Empty weights are ones. Values from `most_bins` up are dropped, unless that is -1.
OpPtr count_sparsely(BinRows rows, int64_t least_bins, int64_t most_bins, bool presence_only);

}  // namespace tract::ops
