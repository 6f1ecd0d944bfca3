#pragma once

#include "core/graph/op.h"

// Systems and decompositions of the real or complex matrices that the last two axes of a tensor hold.
namespace tract::ops {

/// Which part of a matrix holds a system's coefficients.
enum class Triangle { Whole, Lower, Upper };
/// (a, b): x such that a x = b. With (a) alone, the inverse.
OpPtr solve_linear(Triangle part, bool adjoint);
/// (a, b, l2): the shortest x that minimises |a x - b|. If `regularised`, l2 |x|² is added to its square, and
/// without that `a` must have full rank.
OpPtr solve_least_squares(bool regularised);

OpPtr determinant();
/// (a) -> (the determinant's sign, the logarithm of its size).
OpPtr log_determinant();
/// The principal root.
OpPtr matrix_square_root();

/// The lower factor. It is all NaN unless the matrix is positive definite.
OpPtr cholesky();
/// (a) -> (both factors in one matrix, the row of `a` that each of its rows stands for).
OpPtr lu(Type index_type);
/// (a) -> (q, r).
OpPtr qr(bool full_matrices);
/// (a) -> (singular values in descending order, u, v). Vectors that are not wanted are empty.
OpPtr svd(bool with_vectors, bool full_matrices);
/// (a) -> (eigenvalues in ascending order, eigenvectors), from the lower triangle.
OpPtr self_adjoint_eigen(bool with_vectors);
/// (a) -> (complex eigenvalues, eigenvectors).
OpPtr general_eigen(bool with_vectors);

}  // namespace tract::ops
