#pragma once

#include "core/ops/array/slice.h"
#include "tf/graph/attrs.h"

namespace tract::tf {

/// Of StridedSlice, and the ops that take a subscript as it does.
ops::StridedSlice::Masks slice_masks(const Attrs& attrs);

}  // namespace tract::tf
