#pragma once

#include "core/graph/op.h"

// Reductions over groups of rows.
namespace tract::ops {

enum class SegmentFn { Sum, Mean, SqrtN, Prod, Min, Max };

/// (x, ascending ids). An empty segment is 0, or 1 in a product.
OpPtr segment_reduce(SegmentFn fn);
/// (x, ids, count). A negative id drops its row; an empty segment is the neutral element.
OpPtr unsorted_segment_reduce(SegmentFn fn);
void unsorted_segment_rules(Solver& s, Ports in, const Port& result);
/// (x, picks, ascending ids), and perhaps the count: a reduction of the picked rows.
OpPtr picked_segment_reduce(SegmentFn fn);

/// How the values to count are split into rows, each with its own bins.
enum class BinRows {
  None,    // (values, bins, weights)
  Dense,   // the same, and a matrix is counted row by row
  Ragged,  // (splits, values, bins, weights)
  Sparse,  // (indices, values, shape, bins, weights)
};
/// Empty weights are ones. Values past the last bin are dropped.
OpPtr count_bins(BinRows rows, bool presence_only);

}  // namespace tract::ops
