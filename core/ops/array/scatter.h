#pragma once

#include "core/ops/array/rows.h"
#include "core/ops/array/slice.h"

// Ops that read or write at computed positions. Coordinates lie along the last axis of `indices`.
namespace tract::ops {

/// (table, indices).
OpPtr gather_nd();
/// (indices, updates, shape): the updates added onto zeros.
OpPtr scatter_nd();
/// (x, indices, updates).
OpPtr scatter_into(Combine fn);
/// (x, begin, end, strides, update): `x` with that slice overwritten.
OpPtr update_slice(StridedSlice::Masks masks);
/// (indices, depth, on, off). An index out of range marks nothing.
OpPtr one_hot(int64_t axis);
/// (indices, shape, values, default). If `ordered`, the indices must ascend.
OpPtr sparse_to_dense(bool ordered);
/// (x, groups): one output per group.
OpPtr partition(size_t groups);
/// (indices..., parts...): the reverse.
OpPtr stitch();
/// (indices, shape): the coordinates [rank, count] of row-major positions.
OpPtr unravel_index();

/// The row-major positions in `shape` that the first `count` tuples of `indices` name.
Ints flat_positions(const Tensor& indices, int64_t count, std::span<const int64_t> shape);

}  // namespace tract::ops
