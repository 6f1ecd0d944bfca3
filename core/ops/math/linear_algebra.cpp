#include "core/ops/math/linear_algebra.h"

#include "core/graph/infer.h"
#include "core/ops/array/rows.h"
#include "core/ops/copy.h"
#include "core/ops/define.h"
#include "core/ops/math/decompositions.h"
#include "core/ops/math/unary.h"

namespace tract::ops {
namespace {

void expect_matrices(Solver& s, const Port& matrices) {
  s.require(matrices.type, is_inexact, "a float or complex type");
  s.require_rank(matrices, 2);
}

// Gives their size.
Dim expect_square(Solver& s, const Port& matrices) {
  expect_matrices(s, matrices);
  s.equals(matrices.shape[-1], matrices.shape[-2]);
  return matrices->dim(-1);
}

// `result` holds something of shape `each` for each matrix.
void shape_per_matrix(Solver& s, const Port& result, const Port& matrices, const Dims& each) {
  share_leading_axes(s, result, int(each.size()), matrices, 2);
  for (int64_t back = 1; back <= std::ssize(each); ++back) s.equals(result.shape[-back], each.end()[-back]);
}

void per_matrix(Solver& s, const Port& result, const Port& matrices, const Dims& each) {
  s.equals(result.type, matrices.type);
  shape_per_matrix(s, result, matrices, each);
}

void vectors_if(bool are_wanted, Solver& s, const Port& result, const Port& matrices, const Dims& each) {
  are_wanted ? shape_per_matrix(s, result, matrices, each) : s.equals(result.shape, Dims{0});
}

void square_to_square(Solver& s, Ports in, Ports out) {
  expect_square(s, in[0]);
  s.alike(out[0], in[0]);
}

void square_to_scalars(Solver& s, Ports in, Ports out) {
  expect_square(s, in[0]);
  for (size_t i = 0; i < out.size(); ++i) per_matrix(s, out[i], in[0], {});
}

Tensor adjoint_of(const Tensor& matrices) {
  Ints order = count_up(matrices.rank());
  std::swap(order.end()[-2], order.back());
  const Tensor swapped = transposed(matrices, order);
  return is_complex(swapped.type()) ? evaluate(Unary(UnaryFn::Conj), {swapped})[0] : swapped;
}

void solve_systems(Triangle part, bool adjoint, const Tensors& in, Tensors& out) {
  Shape shape = out[0].shape();
  shape.back() = out[0].dim(-2);
  Tensors operands = {broadcast_to(adjoint ? adjoint_of(in[0]) : in[0], shape)};
  if (in.size() > 1) operands.push_back(broadcast_to(in[1], out[0].shape()));
  if (part == Triangle::Whole) return decompositions::solve(operands, out);
  decompositions::solve_triangular(operands, out, (part == Triangle::Lower) != adjoint);
}

}  // namespace

OpPtr solve_linear(Triangle part, bool adjoint) {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    expect_square(s, in[0]);
    s.require_rank(in.back(), 2);
    for (const Port& port : {in.back(), out[0]}) s.equals(port.type, in[0].type);
    s.equals(in.back().shape[-2], in[0].shape[-2]);
    s.broadcasts(out[0].shape, {in[0].shape, in.back().shape}, 2);
    for (const int axis : {-2, -1}) s.equals(out[0].shape[axis], in.back().shape[axis]);
  };
  return define({.name = part == Triangle::Whole   ? "Solve"
                         : part == Triangle::Lower ? "SolveLower"
                                                   : "SolveUpper",
                 .attributes = {{"adjoint", adjoint}},
                 .rules = rules,
                 .eval = [=](const Tensors& in, Tensors& out) { solve_systems(part, adjoint, in, out); }});
}

OpPtr solve_least_squares(bool regularised) {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    expect_matrices(s, in[0]);
    per_matrix(s, in[1], in[0], {in[0]->dim(-2), Dim()});
    expect(s, in[2], Type::F64, {});
    per_matrix(s, out[0], in[0], {in[0]->dim(-1), in[1]->dim(-1)});
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    const double l2 = in[2].doubles()[0];
    if (!(l2 >= 0)) fail("its regulariser is {}, and should be 0 or more", l2);
    decompositions::solve_least_squares({in[0], in[1]}, out, regularised ? l2 : -1);
  };
  return define({.name = "MatrixSolveLs", .attributes = {{"fast", regularised}}, .rules = rules, .eval = eval});
}

OpPtr determinant() {
  return define({.name = "Determinant",
                 .axis_map = mixes_last_axes(2),
                 .rules = square_to_scalars,
                 .eval = decompositions::determinant});
}

OpPtr log_determinant() {
  return define({.name = "LogMatrixDeterminant",
                 .outputs = 2,
                 .axis_map = mixes_last_axes(2),
                 .rules = square_to_scalars,
                 .eval = decompositions::determinant});
}

OpPtr matrix_square_root() {
  return define({.name = "MatrixSquareRoot",
                 .axis_map = mixes_last_axes(2),
                 .rules = square_to_square,
                 .eval = decompositions::square_root});
}

OpPtr cholesky() {
  return define({.name = "Cholesky",
                 .axis_map = mixes_last_axes(2),
                 .rules = square_to_square,
                 .eval = decompositions::cholesky});
}

OpPtr lu(Type index_type) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    square_to_square(s, in, out);
    s.equals(out[1].type, index_type);
    shape_per_matrix(s, out[1], in[0], {in[0]->dim(-1)});
  };
  return define({.name = "Lu",
                 .attributes = {{"index_type", index_type}},
                 .outputs = 2,
                 .rules = rules,
                 .eval = decompositions::lu});
}

OpPtr qr(bool full_matrices) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    expect_matrices(s, in[0]);
    const Dim rows = in[0]->dim(-2), columns = in[0]->dim(-1), kept = full_matrices ? rows : min(rows, columns);
    per_matrix(s, out[0], in[0], {rows, kept});
    per_matrix(s, out[1], in[0], {kept, columns});
  };
  return define({.name = "Qr",
                 .attributes = {{"full_matrices", full_matrices}},
                 .outputs = 2,
                 .rules = rules,
                 .eval = decompositions::qr});
}

OpPtr svd(bool with_vectors, bool full_matrices) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    expect_matrices(s, in[0]);
    const Dim count = min(in[0]->dim(-2), in[0]->dim(-1));
    per_matrix(s, out[0], in[0], {count});
    for (const int side : {1, 2}) {
      const Dim length = in[0]->dim(side - 3);
      s.equals(out[side].type, in[0].type);
      vectors_if(with_vectors, s, out[side], in[0], {length, full_matrices ? length : count});
    }
  };
  return define({.name = "Svd",
                 .attributes = {{"compute_uv", with_vectors}, {"full_matrices", full_matrices}},
                 .outputs = 3,
                 .rules = rules,
                 .eval = decompositions::svd});
}

OpPtr self_adjoint_eigen(bool with_vectors) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    const Dim size = expect_square(s, in[0]);
    per_matrix(s, out[0], in[0], {size});
    s.equals(out[1].type, in[0].type);
    vectors_if(with_vectors, s, out[1], in[0], {size, size});
  };
  return define({.name = "SelfAdjointEigV2",
                 .attributes = {{"compute_v", with_vectors}},
                 .outputs = 2,
                 .rules = rules,
                 .eval = decompositions::self_adjoint_eigen});
}

OpPtr general_eigen(bool with_vectors) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    const Dim size = expect_square(s, in[0]);
    if (const std::optional<Type> type = in[0]->type)
      s.equals(out[0].type, type == Type::F64 || type == Type::C128 ? Type::C128 : Type::C64);
    s.equals(out[1].type, out[0].type);
    shape_per_matrix(s, out[0], in[0], {size});
    vectors_if(with_vectors, s, out[1], in[0], {size, size});
  };
  return define({.name = "Eig",
                 .attributes = {{"compute_v", with_vectors}},
                 .outputs = 2,
                 .rules = rules,
                 .eval = decompositions::general_eigen});
}

}  // namespace tract::ops
