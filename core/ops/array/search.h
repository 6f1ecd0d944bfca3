#pragma once

#include "core/graph/op.h"

// Ops that rank, find or tell elements apart. Where `k` is given here, it is not an input.
namespace tract::ops {

/// (x, k) -> (values, indices) of the k greatest along the last axis, greatest first; of equals, the earliest.
OpPtr top_k(std::optional<int64_t> k, Type index_type);
/// (scores [batch, classes], targets [batch], k).
OpPtr in_top_k(std::optional<int64_t> k);
/// (x, n): what sorting the last axis would leave at position n.
OpPtr nth_element(bool descending);
/// (sorted [batch, n], values [batch, m]): where each value would go, before or after its equals.
OpPtr search_sorted(bool after, Type index_type);
/// How many of the ascending boundaries each element reaches.
OpPtr bucketize(std::vector<float> boundaries);
/// (x), or (x, axis [0 or 1]) -> (distinct entries in order of appearance, the number of each entry, counts).
OpPtr unique(Type index_type, bool with_counts);
/// (x, y) -> (the elements of x that y lacks, their indices).
OpPtr list_difference(Type index_type);
/// The coordinates [count, rank] of the elements that are not zero.
OpPtr where();
OpPtr invert_permutation();

}  // namespace tract::ops
