#pragma once

#include "core/passes/pass.h"

namespace tract {

/// Rewrites 3-D convolutions and pools as 2-D ones.
Pass flatten_volumes();

/// Turns each convolution, product and pool with constant weights into a FusedLayer, along with the element-wise
/// ops that follow it.
Pass lower_layers();

/// Reorders fused layers so that they do less work.
Pass reorder_layers();

/// Joins fused layers that are faster when run together.
Pass join_layers();

/// Has layers write their results straight into concatenations.
Pass concatenate_in_place();

}  // namespace tract
