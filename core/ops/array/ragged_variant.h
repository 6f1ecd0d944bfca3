#pragma once

#include "core/graph/op.h"

// A ragged tensor as one Variant element, so that lists and loops can carry it. See ragged.h.
namespace tract::ops {

/// (splits..., values) -> a scalar; or if `by_rows`, a vector with one element for each row.
OpPtr pack_ragged(bool by_rows);
/// (packed) -> (splits..., values): the elements, stacked. They have `item_splits` ragged axes; -1 if that follows.
OpPtr unpack_ragged(int64_t item_splits, size_t result_splits, Type value_type, Type split_type);

}  // namespace tract::ops
