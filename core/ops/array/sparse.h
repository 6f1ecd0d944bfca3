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
/// (indices..., values..., shapes...) -> a sparse tensor, in row-major order.
OpPtr sparse_concat(int64_t axis);
/// (axis, indices, values, shape) -> (indices..., values..., shapes...). The first parts take what is left over.
OpPtr sparse_split(size_t parts);
/// (indices, values, shape, default) -> (indices, values, which rows were empty, the new place of each value).
OpPtr fill_empty_rows();
/// (indices, values, shape, dense matrix).
OpPtr sparse_matmul(bool transpose_sparse, bool transpose_dense);

/// The rules among the three ports from `first` on, or every `step`-th.
void sparse_rules(Solver& s, Ports ports, size_t first, const Dim& rank = {}, size_t step = 1);
/// The first two outputs are the indices and values of a tensor of the first three inputs' rank and type.
void same_entries_rules(Solver& s, Ports in, Ports out);

std::span<const int64_t> entry_index(const Tensor& indices, int64_t entry);
/// In row-major order.
bool precedes(std::span<const int64_t> a, std::span<const int64_t> b);
/// The entries in row-major order. Those with the same index keep their order.
Ints entry_order(const Tensor& indices);
/// The indices and the shape of the sparse matrix whose rows are filled from the left, up to those splits.
std::pair<Tensor, Tensor> sparse_layout(const Ints& splits);
/// Where each row of a sparse tensor begins among its entries. Nothing if the rows are out of order.
std::optional<Ints> row_splits(const Tensor& indices, const Tensor& shape);

}  // namespace tract::ops
