#pragma once

#include "core/graph/op.h"

// Non-maximum suppression. A box is two opposite corners: y, x, y, x.
namespace tract::ops {

/// What follows the chosen indices among the outputs.
enum class SuppressionResults { Nothing, Count, ScoresAndCount };

/// (boxes [n, 4], scores [n], most to choose, greatest overlap, least score, sigma of soft suppression), of which
/// the last three may be left out in turn. `overlap` then stands for the greatest overlap.
OpPtr suppress_boxes(SuppressionResults results, bool pads, float overlap);

/// (boxes [batch, n, 1 or classes, 4], scores [batch, n, classes], most per class, most in all, greatest overlap,
/// least score) -> (boxes, scores, classes, counts), padded with zeros.
OpPtr suppress_by_class(bool pads_per_class, bool clips);

/// (boxes [batch, n, 4], scores [batch, classes, n], most per class, greatest overlap, least score) -> a row of
/// (image, class, box) for each one that is chosen.
OpPtr suppress_in_each_class();

}  // namespace tract::ops
