// Small dense systems, as geometry and statistics layers hold. All work in f64.
#include <algorithm>
#include <cmath>

#include "core/ops/array/rows.h"
#include "core/ops/copy.h"
#include "core/ops/define.h"
#include "core/ops/math/matrices.h"

namespace tract::ops {
namespace {

struct Matrix {
  double& operator()(int64_t row, int64_t column) const { return elements[row * columns + column]; }

  double* elements;
  int64_t columns;
};

void expect_square(Solver& s, const Port& matrices, const Port& result) {
  s.require(matrices.type, is_float, "a float type");
  s.require_rank(matrices, 2);
  s.equals(matrices.shape[-1], matrices.shape[-2]);
  s.equals(result.type, matrices.type);
}

// Gaussian elimination with partial pivoting, on `b` alongside. Leaves `a` upper triangular and gives its determinant.
double eliminate(Matrix a, Matrix b) {
  const int64_t size = a.columns;
  double determinant = 1;
  for (int64_t step = 0; step < size; ++step) {
    int64_t pivot = step;
    for (int64_t row = step; row < size; ++row) {
      if (std::fabs(a(row, step)) > std::fabs(a(pivot, step))) pivot = row;
    }
    for (const Matrix& m : {a, b}) {
      for (int64_t j = 0; j < m.columns; ++j) std::swap(m(step, j), m(pivot, j));
    }
    determinant *= pivot == step ? a(step, step) : -a(step, step);
    for (int64_t row = step + 1; row < size && a(step, step) != 0; ++row) {
      const double factor = a(row, step) / a(step, step);
      for (const Matrix& m : {a, b}) {
        for (int64_t j = 0; j < m.columns; ++j) m(row, j) -= factor * m(step, j);
      }
    }
  }
  return determinant;
}

void substitute(Matrix a, Matrix b, bool is_lower) {
  for (int64_t step = 0; step < a.columns; ++step) {
    const int64_t row = is_lower ? step : a.columns - 1 - step, first_known = is_lower ? 0 : row + 1;
    for (int64_t known = first_known; known < first_known + step; ++known) {
      for (int64_t j = 0; j < b.columns; ++j) b(row, j) -= a(row, known) * b(known, j);
    }
    for (int64_t j = 0; j < b.columns; ++j) b(row, j) /= a(row, row);
  }
}

void solve_systems(Triangle part, bool transposes, const Tensors& in, Tensor& result) {
  const int64_t size = result.dim(-2), columns = result.dim(-1);
  Shape shape = result.shape();
  shape.back() = size;
  Ints order = count_up(result.rank());
  if (transposes) std::swap(order.end()[-2], order.back());
  std::vector<double> a = transposed(broadcast_to(in[0], shape), order).doubles(), x(result.size());
  if (in.size() > 1) x = broadcast_to(in[1], result.shape()).doubles();
  for (int64_t i = 0; i < result.size() / (size * columns); ++i) {
    const Matrix left{&a[i * size * size], size}, right{&x[i * size * columns], columns};
    for (int64_t j = 0; in.size() == 1 && j < size; ++j) right(j, j) = 1;
    if (part == Triangle::Whole) {
      eliminate(left, right);
      for (int64_t j = 0; j < size; ++j) {
        if (left(j, j) == 0) fail("the matrix is not invertible");
      }
    }
    substitute(left, right, part == (transposes ? Triangle::Upper : Triangle::Lower));
  }
  result.assign(x);
}

void factorise(const Tensors& in, Tensors& out) {
  const int64_t size = in[0].dim(-1);
  std::vector<double> all = in[0].doubles();
  for (int64_t first = 0; first < in[0].size(); first += size * size) {
    const Matrix a{&all[first], size};
    bool is_definite = true;
    for (int64_t row = 0; row < size; ++row) {
      for (int64_t column = 0; column <= row; ++column) {
        double rest = a(row, column);
        for (int64_t k = 0; k < column; ++k) rest -= a(row, k) * a(column, k);
        a(row, column) = row == column ? std::sqrt(rest) : rest / a(column, column);
      }
      is_definite = is_definite && a(row, row) > 0;
    }
    for (int64_t i = 0; i < size * size; ++i)
      a.elements[i] = !is_definite ? NAN : i % size > i / size ? 0 : a.elements[i];
  }
  out[0].assign(all);
}

}  // namespace

OpPtr solve_linear(Triangle part, bool transposes) {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    expect_square(s, in[0], out[0]);
    s.require_rank(in.back(), 2);
    s.equals(in.back().type, in[0].type);
    s.equals(in.back().shape[-2], in[0].shape[-2]);
    s.broadcasts(out[0].shape, {in[0].shape, in.back().shape}, 2);
    for (const int axis : {-2, -1}) s.equals(out[0].shape[axis], in.back().shape[axis]);
  };
  return define({.name = part == Triangle::Whole   ? "Solve"
                         : part == Triangle::Lower ? "SolveLower"
                                                   : "SolveUpper",
                 .attributes = {{"transposes", transposes}},
                 .rules = rules,
                 .eval = [=](const Tensors& in, Tensors& out) { solve_systems(part, transposes, in, out[0]); }});
}

OpPtr determinant() {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    expect_square(s, in[0], out[0]);
    share_leading_axes(s, out[0], 0, in[0], 2);
  };
  const auto eval = [](const Tensors& in, Tensors& out) {
    const int64_t size = in[0].dim(-1);
    std::vector<double> all = in[0].doubles(), results(out[0].size());
    for (size_t i = 0; i < results.size(); ++i) results[i] = eliminate({all.data() + i * size * size, size}, {});
    out[0].assign(results);
  };
  return define({.name = "Determinant", .axis_map = mixes_last_axes(2), .rules = rules, .eval = eval});
}

OpPtr cholesky() {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    expect_square(s, in[0], out[0]);
    s.equals(out[0].shape, in[0].shape);
  };
  return define({.name = "Cholesky", .axis_map = mixes_last_axes(2), .rules = rules, .eval = factorise});
}

}  // namespace tract::ops
