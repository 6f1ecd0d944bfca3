#pragma once

#include "core/ops/array/rows.h"
#include "core/ops/math/binary.h"

// Arithmetic on sparse tensors. See sparse.h; `a` and `b` stand for three inputs each.
namespace tract::ops {

/// (a, b, threshold) -> a sparse tensor, without the sums of two entries that are smaller than the threshold.
OpPtr sparse_add();
/// (a, b) -> (indices, values). `fn` is `Min` or `Max`, and a missing entry is zero.
OpPtr sparse_extreme(Combine fn);
/// (a, dense) -> dense.
OpPtr sparse_add_to_dense();
/// (a, dense) -> the values of `a`, each combined with its element of `dense`, which is broadcast.
OpPtr sparse_with_dense(BinaryFn fn);
/// (a, axes) -> a sparse or a dense tensor. `fn` is `Add` or `Max`, and sees only the entries that are there.
OpPtr sparse_reduce(Combine fn, bool keep_dims, bool gives_sparse);
/// (a) -> the values in row-major order, normalised along the last axis.
OpPtr sparse_softmax();

}  // namespace tract::ops
