#pragma once

#include "core/graph/op.h"

// A sparse tensor is three: indices i64 [count, rank], values [count], and shape i64 [rank].
namespace tract::ops {

/// (indices, shape, new shape) -> (indices, shape).
OpPtr sparse_reshape();
/// (indices, values, shape) -> (indices, values), in row-major order.
OpPtr sparse_reorder();
/// (indices, values, shape, begin, size) -> a sparse tensor.
OpPtr sparse_slice();
/// (indices, values, shape, default) -> (indices, values, which rows were empty, the new place of each value).
OpPtr fill_empty_rows();
/// (indices, values, shape, dense matrix).
OpPtr sparse_matmul(bool transpose_sparse, bool transpose_dense);

struct CrossHashing {
  int64_t key;
  /// 0 for as many as there can be.
  int64_t buckets;
};
/// (indices..., values..., shapes..., dense matrices...) -> a sparse matrix that has in each row every way to take
/// one feature from each input: hashed, or joined by "_X_".
OpPtr cross_features(size_t sparse_count, std::optional<CrossHashing> hashing);

/// The rules among the three ports from `first` on, or every `step`-th.
void sparse_rules(Solver& s, Ports ports, size_t first, const Dim& rank = {}, size_t step = 1);
/// The indices and the shape of the sparse matrix whose rows are filled from the left, up to those splits.
std::pair<Tensor, Tensor> sparse_layout(const Ints& splits);

}  // namespace tract::ops
