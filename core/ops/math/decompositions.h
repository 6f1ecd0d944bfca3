#pragma once

#include "core/tensor/tensor.h"

// The evaluation of the ops of linear_algebra.h. Inputs have the same batch axes, and outputs arrive allocated.
// Eigenvectors and singular vectors are computed only if their outputs have elements.
namespace tract::ops::decompositions {

/// With one input, the inverse.
void solve(const Tensors& in, Tensors& out);
void solve_triangular(const Tensors& in, Tensors& out, bool is_lower);
/// A negative `l2` stands for none, and allows any rank.
void solve_least_squares(const Tensors& in, Tensors& out, double l2);
/// With two outputs, the sign and the logarithm.
void determinant(const Tensors& in, Tensors& out);
void square_root(const Tensors& in, Tensors& out);
void cholesky(const Tensors& in, Tensors& out);
void lu(const Tensors& in, Tensors& out);
void qr(const Tensors& in, Tensors& out);
void svd(const Tensors& in, Tensors& out);
void self_adjoint_eigen(const Tensors& in, Tensors& out);
void general_eigen(const Tensors& in, Tensors& out);

}  // namespace tract::ops::decompositions
