#pragma once

#include "core/graph/op.h"

// A sparse tensor as three Variant elements, so that lists and loops can carry it. See sparse.h.
namespace tract::ops {

/// (indices, values, shape) -> [3]; or if `by_rows`, [rows, 3].
OpPtr pack_sparse(bool by_rows);
/// (packed [..., 3]) -> the sparse tensors, stacked. Each of their dims is the largest among them.
OpPtr unpack_sparse(Type value_type);

}  // namespace tract::ops
