#pragma once

#include "core/graph/op.h"

// Matrices given by their three middle diagonals: upper, main and lower. Each has one element for each row, so the
// last of the upper one and the first of the lower one are not read.
namespace tract::ops {

/// (diagonals [..., 3, rows], b [..., rows, columns]): x such that a x = b, or NaNs if a pivot is zero.
OpPtr tridiagonal_solve(bool pivots);
/// (upper, main, lower, b), where each diagonal is [..., 1, rows].
OpPtr tridiagonal_product();

}  // namespace tract::ops
