#pragma once

#include "core/graph/op.h"

// A ragged tensor is flat values, and for each ragged axis the splits at which its rows begin and end.
namespace tract::ops {

/// The splits, once they are known to ascend from 0 to `count`.
Ints checked_splits(const Tensor& splits, int64_t count);
/// The row of each of `count` values.
Ints rows_of_splits(const Tensor& splits, int64_t count);
/// The splits that divide the entries of that axis of a dense shape among those of the axes before it.
Ints even_splits(const Shape& shape, int axis);

enum class Partition { RowCount, RowIds, RowSplits };
/// (shape, values, default, partitions...). In `shape`, -1 stands for a dim, or for all, that just fits.
OpPtr ragged_to_dense(std::vector<Partition> partitions);
/// (splits..., values) -> (indices, values, shape).
OpPtr ragged_to_sparse();
/// (row ids, values, row count, default) -> (row ids, values, which rows were empty, the new place of each value).
OpPtr ragged_fill_empty_rows();
/// (starts, limits, steps) -> (splits, values).
OpPtr ragged_range(Type split_type);
/// (splits..., values, indices) -> (splits..., values).
OpPtr ragged_gather(size_t result_splits, Type split_type);

}  // namespace tract::ops
