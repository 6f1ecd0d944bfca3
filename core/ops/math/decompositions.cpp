// The only file that includes Eigen, which is slow to compile. So it computes in f64 and c128 alone, with one type of
// matrix for each and without Eigen's vector code.
#include "core/ops/math/decompositions.h"

#define EIGEN_DONT_VECTORIZE
#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <Eigen/QR>
#include <Eigen/SVD>
#include <cfloat>
#include <unsupported/Eigen/MatrixFunctions>

#include "core/base/checked.h"
#include "core/base/error.h"
#include "core/base/function_ref.h"
#include "core/base/limits.h"

namespace tract::ops::decompositions {
namespace {

using Complex = std::complex<double>;
template <class T>
using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
template <class T>
using Matrices = std::vector<Matrix<T>>;

// `compute` gives a matrix for each output that has elements.
template <class T>
void each_matrix_as(const Tensors& in, Tensors& out, FunctionRef<Matrices<T>(const Matrices<T>&)> compute) {
  constexpr int64_t kWorkingCopies = 4;
  const int64_t count = volume(std::span(in[0].shape()).first(in[0].rank() - 2));
  Tensors operands, results;
  int64_t elements = 0;
  for (const Tensor& x : in) elements += operands.emplace_back(x.cast(type_of<T>())).size() / count;
  for (const Tensor& y : out) elements += results.emplace_back(Tensor::zeros(type_of<T>(), y.shape())).size() / count;
  const MemoryClaim claim(checked_mul(elements, kWorkingCopies * sizeof(T)), "decomposing a matrix");
  for (int64_t i = 0; i < count; ++i) {
    Matrices<T> given;
    for (const Tensor& x : operands) {
      const T* first = x.values<T>().data() + i * (x.size() / count);
      given.emplace_back(Eigen::Map<const Matrix<T>>(first, x.dim(-1), x.dim(-2)).transpose());
    }
    const Matrices<T> found = compute(given);
    for (size_t k = 0; k < found.size(); ++k) {
      if (results[k].size() == 0) continue;
      T* first = results[k].mutable_values<T>().data() + i * found[k].size();
      Eigen::Map<Matrix<T>>(first, found[k].cols(), found[k].rows()) = found[k].transpose();
    }
  }
  for (size_t k = 0; k < out.size(); ++k) out[k].assign(results[k]);
}

template <class Compute>
void each_matrix(const Tensors& in, Tensors& out, Compute compute) {
  is_complex(in[0].type()) ? each_matrix_as<Complex>(in, out, compute) : each_matrix_as<double>(in, out, compute);
}

template <class T>
Matrix<T> filled(int64_t rows, int64_t columns, T value) {
  return Matrix<T>::Constant(rows, columns, value);
}

template <class T>
Matrix<T> identity(int64_t rows, int64_t columns) {
  return Matrix<T>::Identity(rows, columns);
}

template <class T>
Matrix<T> product(const Matrix<T>& a, const Matrix<T>& b) {
  return a * b;
}

template <class T>
Eigen::PartialPivLU<Matrix<T>> invertible_lu(const Matrix<T>& a) {
  Eigen::PartialPivLU<Matrix<T>> factors(a);
  if ((factors.matrixLU().diagonal().array() == T(0)).any()) fail("the matrix is not invertible");
  return factors;
}

double epsilon_of(Type type) { return type == Type::F64 || type == Type::C128 ? DBL_EPSILON : FLT_EPSILON; }

void require_convergence(Eigen::ComputationInfo info) {
  if (info != Eigen::Success) fail("its eigenvalues cannot be found; the matrix may hold NaNs or infinities");
}

template <class T>
struct SingularParts {
  Eigen::VectorXd values;
  Matrix<T> u, v;
};

template <class T>
SingularParts<T> jacobi_svd(const Matrix<T>& a, int64_t left, int64_t right) {
  const int64_t count = std::min(a.rows(), a.cols());
  const int options = (left > count ? Eigen::ComputeFullU : Eigen::ComputeThinU) |
                      (right > count ? Eigen::ComputeFullV : Eigen::ComputeThinV);
  const Eigen::JacobiSVD<Matrix<T>> factors(a, left > 0 ? options : 0);
  if (left == 0) return {factors.singularValues()};
  return {factors.singularValues(), factors.matrixU(), factors.matrixV()};
}

// `left` and `right` count the vectors, and are both 0 for none.
// Jacobi's method needs many sweeps over a large matrix, and Eigen's faster one is slow to compile. So the eigenvectors
// of a* a first make the matrix almost diagonal, and the sweeps only win back the precision that squaring loses.
template <class T>
SingularParts<T> singular_parts(const Matrix<T>& a, int64_t left, int64_t right) {
  constexpr int64_t kLeastLargeSide = 16;
  const int64_t count = std::min(a.rows(), a.cols());
  const double largest = a.cwiseAbs().maxCoeff();
  if (count < kLeastLargeSide || !std::isnormal(largest)) return jacobi_svd(a, left, right);
  if (a.rows() < a.cols()) {
    SingularParts<T> parts = singular_parts<T>(a.adjoint(), right, left);
    parts.u.swap(parts.v);
    return parts;
  }
  const Matrix<T> scaled = a * (1 / largest);
  // The sign puts the greatest first.
  const Eigen::SelfAdjointEigenSolver<Matrix<T>> rough(product<T>(-scaled.adjoint(), scaled));
  require_convergence(rough.info());
  const Eigen::HouseholderQR<Matrix<T>> factors(product(scaled, rough.eigenvectors()));
  const Matrix<T> triangle = factors.matrixQR().topRows(count).template triangularView<Eigen::Upper>();
  SingularParts<T> parts = jacobi_svd(triangle, right, right);
  parts.values *= largest;
  if (left == 0) return parts;
  Matrix<T> u = identity<T>(a.rows(), left);
  u.topLeftCorner(count, count) = parts.u;
  factors.householderQ().applyThisOnTheLeft(u);
  return {parts.values, u, product(rough.eigenvectors(), parts.v)};
}

}  // namespace

void solve(const Tensors& in, Tensors& out) {
  each_matrix(in, out, []<class T>(const Matrices<T>& m) -> Matrices<T> {
    const Matrix<T> right = m.size() > 1 ? m[1] : identity<T>(m[0].rows(), m[0].rows());
    return {invertible_lu(m[0]).solve(right)};
  });
}

void solve_triangular(const Tensors& in, Tensors& out, bool is_lower) {
  each_matrix(in, out, [=]<class T>(const Matrices<T>& m) -> Matrices<T> {
    Matrices<T> x = {m[1]};
    if (is_lower) m[0].template triangularView<Eigen::Lower>().solveInPlace(x[0]);
    if (!is_lower) m[0].template triangularView<Eigen::Upper>().solveInPlace(x[0]);
    return x;
  });
}

// x = v diag(s / (s² + l2)) u* b
void solve_least_squares(const Tensors& in, Tensors& out, double l2) {
  const double epsilon = l2 < 0 ? epsilon_of(in[0].type()) : DBL_EPSILON;
  each_matrix(in, out, [=]<class T>(const Matrices<T>& m) -> Matrices<T> {
    if (m[0].size() == 0) return {};
    if (!m[0].allFinite()) return {filled<T>(m[0].cols(), m[1].cols(), NAN)};
    const int64_t count = std::min(m[0].rows(), m[0].cols());
    const auto [sizes, u, v] = singular_parts(m[0], count, count);
    Matrix<T> parts = product<T>(u.adjoint(), m[1]);
    for (int64_t i = 0; i < sizes.size(); ++i) {
      const bool is_null = l2 <= 0 && sizes[i] <= sizes[0] * epsilon * double(sizes.size());
      if (is_null && l2 == 0) fail("the matrix does not have full rank; it needs a regulariser, or 'fast' unset");
      parts.row(i) *= T(is_null ? 0 : 1 / (sizes[i] + std::max(l2, 0.0) / sizes[i]));
    }
    return {product(v, parts)};
  });
}

void determinant(const Tensors& in, Tensors& out) {
  each_matrix(in, out, [&]<class T>(const Matrices<T>& m) -> Matrices<T> {
    T whole = 1, sign = 1;
    double logarithm = 0;
    if (m[0].size() > 0) {
      const Eigen::PartialPivLU<Matrix<T>> factors(m[0]);
      whole = sign = double(factors.permutationP().determinant());
      for (const T pivot : factors.matrixLU().diagonal()) {
        whole *= pivot;
        sign *= pivot / std::abs(pivot);
        logarithm += std::log(std::abs(pivot));
      }
    }
    if (out.size() == 1) return {filled(1, 1, whole)};
    if (!std::isfinite(logarithm)) return {filled<T>(1, 1, 0), filled<T>(1, 1, logarithm > 0 ? INFINITY : -INFINITY)};
    return {filled(1, 1, sign), filled<T>(1, 1, logarithm)};
  });
}

void square_root(const Tensors& in, Tensors& out) {
  each_matrix_as<Complex>(in, out, [&](const Matrices<Complex>& m) -> Matrices<Complex> {
    const Matrix<Complex> none = filled<Complex>(m[0].rows(), m[0].rows(), NAN);
    if (!m[0].allFinite()) return {none};
    const Eigen::ComplexSchur<Matrix<Complex>> schur(m[0]);
    Matrix<Complex> root = filled<Complex>(m[0].rows(), m[0].rows(), 0);
    Eigen::matrix_sqrt_triangular(schur.matrixT(), root);
    root = product<Complex>(product(schur.matrixU(), root), schur.matrixU().adjoint());
    const bool is_real_root = root.imag().norm() <= std::sqrt(epsilon_of(in[0].type())) * root.real().norm();
    return {is_real_root || is_complex(in[0].type()) ? root : none};
  });
}

void cholesky(const Tensors& in, Tensors& out) {
  each_matrix(in, out, []<class T>(const Matrices<T>& m) -> Matrices<T> {
    const Eigen::LLT<Matrix<T>> factors(m[0]);
    if (factors.info() == Eigen::Success) return {factors.matrixL()};
    // TensorFlow marks only a real failure with NaNs. A complex one holds zeros and memory that was never set.
    if (std::is_same_v<T, Complex>) fail("the matrix is not positive definite");
    return {filled<T>(m[0].rows(), m[0].rows(), NAN)};
  });
}

void lu(const Tensors& in, Tensors& out) {
  each_matrix(in, out, []<class T>(const Matrices<T>& m) -> Matrices<T> {
    const auto factors = invertible_lu(m[0]);
    Matrix<T> rows(m[0].rows(), 1);
    for (int64_t row = 0; row < rows.size(); ++row) rows(factors.permutationP().indices()[row]) = double(row);
    return {factors.matrixLU(), rows};
  });
}

void qr(const Tensors& in, Tensors& out) {
  const int64_t kept = out[0].dim(-1);
  each_matrix(in, out, [=]<class T>(const Matrices<T>& m) -> Matrices<T> {
    Matrix<T> q = identity<T>(m[0].rows(), kept);
    if (m[0].size() == 0) return {q};
    const Eigen::HouseholderQR<Matrix<T>> factors(m[0]);
    factors.householderQ().applyThisOnTheLeft(q);
    return {q, factors.matrixQR().topRows(kept).template triangularView<Eigen::Upper>()};
  });
}

void svd(const Tensors& in, Tensors& out) {
  const bool with_vectors = out[1].rank() > 1;
  const int64_t left = out[1].dim(-1), right = out[2].dim(-1), count = out[0].dim(-1);
  each_matrix(in, out, [=]<class T>(const Matrices<T>& m) -> Matrices<T> {
    const int64_t rows = m[0].rows(), columns = m[0].cols();
    if (count == 0) return {Matrix<T>(), identity<T>(rows, left), identity<T>(columns, right)};
    if (!m[0].allFinite())
      return {filled<T>(count, 1, NAN), filled<T>(rows, left, NAN), filled<T>(columns, right, NAN)};
    const SingularParts<T> parts = singular_parts(m[0], with_vectors ? left : 0, with_vectors ? right : 0);
    return {parts.values.template cast<T>(), parts.u, parts.v};
  });
}

void self_adjoint_eigen(const Tensors& in, Tensors& out) {
  const bool with_vectors = out[1].size() > 0;
  each_matrix(in, out, [=]<class T>(const Matrices<T>& m) -> Matrices<T> {
    const Eigen::SelfAdjointEigenSolver<Matrix<T>> solver(
        m[0], with_vectors ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
    require_convergence(solver.info());
    const Matrix<T> values = solver.eigenvalues().template cast<T>();
    return with_vectors ? Matrices<T>{values, solver.eigenvectors()} : Matrices<T>{values};
  });
}

void general_eigen(const Tensors& in, Tensors& out) {
  const bool with_vectors = out[1].size() > 0, has_real_elements = !is_complex(in[0].type());
  each_matrix_as<Complex>(in, out, [=](const Matrices<Complex>& m) -> Matrices<Complex> {
    if (!m[0].allFinite()) require_convergence(Eigen::InvalidInput);
    const auto results_of = [=](const auto& solver) {
      require_convergence(solver.info());
      const Matrix<Complex> values = solver.eigenvalues();
      return with_vectors ? Matrices<Complex>{values, solver.eigenvectors()} : Matrices<Complex>{values};
    };
    // The two solvers give the values in different orders, and TensorFlow chooses between them in this way.
    if (has_real_elements)
      return results_of(Eigen::EigenSolver<Matrix<double>>(Matrix<double>(m[0].real()), with_vectors));
    return results_of(Eigen::ComplexEigenSolver<Matrix<Complex>>(m[0], with_vectors));
  });
}

}  // namespace tract::ops::decompositions
