#pragma once

#include "core/graph/op.h"

// Ops on the matrices that the last two axes of a tensor hold.
namespace tract::ops {

/// (x, lower, upper): zeros outside that many diagonals on each side. A negative count keeps them all.
OpPtr band_part();

/// Diagonals shorter than the longest in a band are padded on one side.
struct DiagonalAlignment {
  bool upper_to_right = false, lower_to_right = false;
};
// `k` is one diagonal, or the lowest and highest of a band; 0 is the main one. Each has a short form for that.

/// (x), or (x, k, padding).
OpPtr take_diagonals(DiagonalAlignment alignment);
/// (diagonals), or (diagonals, k, rows, columns, padding), where -1 rows or columns are as few as will do.
OpPtr make_diagonals(DiagonalAlignment alignment);
/// (x, diagonals), or (x, diagonals, k).
OpPtr set_diagonals(DiagonalAlignment alignment);
/// From a shape S to S followed by S, or back if `inverse`.
OpPtr tensor_diagonal(bool inverse);

}  // namespace tract::ops
