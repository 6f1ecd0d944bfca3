// Eigen has no solver that takes linear time.
#include "core/ops/math/tridiagonal.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/ops/define.h"
#include "core/ops/wide_type.h"

namespace tract::ops {
namespace {

void diagonals_rules(Solver& s, Ports in, Ports out, int64_t diagonals_each) {
  s.require(in.back().type, is_inexact, "a float or complex type");
  s.alike(out[0], in.back());
  for (size_t i = 0; i + 1 < in.size(); ++i) {
    s.equals(in[i].type, in.back().type);
    share_leading_axes(s, in[i], 2, in.back(), 2);
    s.equals(in[i].shape[-2], diagonals_each, "diagonals");
    s.equals(in[i].shape[-1], in.back().shape[-2], "rows");
  }
}

// Gaussian elimination of `x` in place. Swapping two rows fills a second upper diagonal. False if a pivot is zero.
template <class T>
bool eliminate(const T* diagonals, T* x, int64_t rows, int64_t columns, bool pivots) {
  const T *upper = diagonals, *middle = upper + rows, *lower = middle + rows;
  const auto upper_at = [&](int64_t row) { return row + 1 < rows ? upper[row] : T(0); };
  std::vector<std::array<T, 3>> u(rows);  // each row, from the main diagonal on
  u[0] = {middle[0], upper_at(0), T(0)};
  for (int64_t row = 0; row + 1 < rows; ++row) {
    T *own = x + row * columns, *next = own + columns;
    std::array<T, 3> below = {lower[row + 1], middle[row + 1], upper_at(row + 1)};
    if (pivots && std::abs(below[0]) > std::abs(u[row][0])) {
      std::swap(below, u[row]);
      std::swap_ranges(own, next, next);
    }
    const T factor = below[0] / u[row][0];
    u[row + 1] = {below[1] - factor * u[row][1], below[2] - factor * u[row][2], T(0)};
    for (int64_t j = 0; j < columns; ++j) next[j] -= factor * own[j];
  }
  for (int64_t row = rows; row-- > 0;) {
    if (u[row][0] == T(0)) return false;
    for (int64_t at = row * columns; at < (row + 1) * columns; ++at) {
      for (int64_t k = 1; k < std::min<int64_t>(3, rows - row); ++k) x[at] -= u[row][k] * x[at + k * columns];
      x[at] /= u[row][0];
    }
  }
  return true;
}

template <class T>
void solve_each(bool pivots, const Tensors& in, Tensor& result) {
  const int64_t rows = result.dim(-2), columns = result.dim(-1);
  const Widened<T> diagonals(in[0]);
  Tensor all = in[1].cast(type_of<T>()).clone();
  for (int64_t i = 0; i < all.size() / (rows * columns); ++i) {
    T* x = &all.mutable_values<T>()[i * rows * columns];
    if (!eliminate(&diagonals[3 * i * rows], x, rows, columns, pivots)) std::fill_n(x, rows * columns, T(NAN));
  }
  result.assign(all);
}

template <class T>
void multiply_each(const Tensors& in, Tensor& result) {
  const int64_t rows = result.dim(-2), columns = result.dim(-1);
  const Widened<T> upper(in[0]), middle(in[1]), lower(in[2]), b(in[3]);
  Accumulator<T> sums(result);
  for (int64_t at = 0; at < result.size(); ++at) {
    const int64_t row = at / columns;
    sums[at] = middle[row] * b[at];
    if (row % rows + 1 < rows) sums[at] += upper[row] * b[at + columns];
    if (row % rows > 0) sums[at] += lower[row] * b[at - columns];
  }
  sums.store();
}

}  // namespace

OpPtr tridiagonal_solve(bool pivots) {
  const auto eval = [=](const Tensors& in, Tensors& out) {
    (is_complex(out[0].type()) ? solve_each<std::complex<double>> : solve_each<double>)(pivots, in, out[0]);
  };
  return define({.name = "TridiagonalSolve",
                 .attributes = {{"partial_pivoting", pivots}},
                 .rules = [](Solver& s, Ports in, Ports out) { diagonals_rules(s, in, out, 3); },
                 .eval = eval});
}

OpPtr tridiagonal_product() {
  const auto eval = [](const Tensors& in, Tensors& out) {
    (is_complex(out[0].type()) ? multiply_each<std::complex<double>> : multiply_each<double>)(in, out[0]);
  };
  return define({.name = "TridiagonalMatMul",
                 .rules = [](Solver& s, Ports in, Ports out) { diagonals_rules(s, in, out, 1); },
                 .eval = eval});
}

}  // namespace tract::ops
