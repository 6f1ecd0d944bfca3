// Running totals, norms, losses, special functions, complex numbers and linear algebra.
#include "core/ops/array/join.h"
#include "core/ops/array/layout.h"
#include "core/ops/array/repeat.h"
#include "core/ops/build.h"
#include "core/ops/math/complex.h"
#include "core/ops/math/histogram.h"
#include "core/ops/math/linear_algebra.h"
#include "core/ops/math/special_functions.h"
#include "core/ops/math/tridiagonal.h"
#include "core/ops/nn/ctc.h"
#include "core/ops/nn/normalise.h"
#include "tf/graph/ops/as_is.h"

namespace tract::tf {
namespace {

using enum ops::BinaryFn;
using ops::binary;
using ops::unary;
using ops::UnaryFn;

template <ops::RunningFn kFn>
OpPtr running_total(A a) {
  return ops::running_total(kFn, a.flag("exclusive", false), a.flag("reverse", false));
}

Outlet conjugate(Import& node, Outlet x) {
  return is_complex(node.attrs.type("T", Type::F32)) ? unary(node, UnaryFn::Conj, x) : x;
}

Outlets import_l2_loss(Import& node) {
  const Outlet squares = unary(node, UnaryFn::Square, ops::reshape(node, node.input(0), {-1}));
  const Outlet half = node.constant(node.attrs.type("T", Type::F32), 0.5);
  return {binary(node, Mul, ops::reduce(node, ops::ReduceFn::Sum, squares, {0}, false), half)};
}

Outlets import_euclidean_norm(Import& node) {
  const Type type = node.attrs.type("T", Type::F32);
  const Outlet squares = binary(node, Mul, node.input(0), conjugate(node, node.input(0)));
  const OpPtr sum = make_op<ops::Reduce>(ops::ReduceFn::Sum, node.attrs.flag("keep_dims", false));
  const Outlet total = node.add(sum, {squares, node.input(1)});
  if (!is_integer(type)) return {unary(node, UnaryFn::Sqrt, total)};
  return {ops::cast(node, unary(node, UnaryFn::Sqrt, ops::cast(node, total, Type::F64)), type)};
}

Outlets import_cross_entropy(Import& node) {
  const Outlet labels = node.input(1);
  // The logits are broadcast to the labels before they are normalised.
  const Outlet logits = binary(node, Mul, node.input(0), node.add(make_op<ops::FillLike>(true), {labels}));
  const Outlet logs = node.add(make_op<ops::Softmax>(true), {logits});
  const Outlet gain = ops::reduce(node, ops::ReduceFn::Sum, binary(node, Mul, labels, logs), {1}, false);
  return {unary(node, UnaryFn::Neg, gain), binary(node, Sub, unary(node, UnaryFn::Exp, logs), labels)};
}

Outlets import_approximate_equal(Import& node) {
  const Outlet gap = unary(node, UnaryFn::Abs, binary(node, Sub, node.input(0), node.input(1)));
  return {binary(node, Less, gap, node.constant(node.attrs.type("T", Type::F32), node.attrs.real("tolerance", 1e-5f)))};
}

Outlets import_cross(Import& node) {
  const OpPtr unpack = make_op<ops::Unpack>(-1, 3);
  const Outlets a = node.add_all(unpack, {node.input(0)}), b = node.add_all(unpack, {node.input(1)});
  const auto component = [&](size_t i, size_t j) {
    const Outlet forwards = binary(node, Mul, a[i], b[j]);
    return binary(node, Sub, forwards, binary(node, Mul, a[j], b[i]));
  };
  return node.add_all(make_op<ops::Pack>(-1), {component(1, 2), component(2, 0), component(0, 1)});
}

OpPtr triangular_solve(A a) {
  return ops::solve_linear(a.flag("lower", true) ? ops::Triangle::Lower : ops::Triangle::Upper,
                           a.flag("adjoint", false));
}

void register_linear_algebra(Registry& r) {
  const auto solve = [](A a) { return ops::solve_linear(ops::Triangle::Whole, a.flag("adjoint", false)); };
  r.add("MatrixInverse", 1, as_is(solve));
  r.add("MatrixSolve", 2, as_is(solve));
  r.add("MatrixTriangularSolve", 2, as_is(triangular_solve));
  r.add("MatrixSolveLs", 3, as_is([](A a) { return ops::solve_least_squares(a.flag("fast", true)); }));
  r.add("TridiagonalSolve", 2, as_is([](A a) {
          if (a.flag("perturb_singular", false))
            fail("its attribute 'perturb_singular' is set, which tract does not support");
          return ops::tridiagonal_solve(a.flag("partial_pivoting", true));
        }))
      .limits = "no `perturb_singular`";
  r.add("TridiagonalMatMul", 4, as_is(ops::tridiagonal_product));
  r.add("MatrixDeterminant", 1, as_is(ops::determinant));
  r.add("LogMatrixDeterminant", 1, as_is(ops::log_determinant));
  r.add("MatrixSquareRoot", 1, as_is(ops::matrix_square_root));
  r.add("Cholesky", 1, as_is(ops::cholesky));
  r.add("Lu", 1, as_is([](A a) { return ops::lu(index_type(a, "output_idx_type", Type::I32)); }));
  r.add("Qr", 1, as_is([](A a) { return ops::qr(a.flag("full_matrices", false)); }));
  constexpr std::string_view kLimits = "a vector's sign or phase may differ from TensorFlow's";
  r.add("Svd", 1, as_is([](A a) { return ops::svd(a.flag("compute_uv", true), a.flag("full_matrices", false)); }))
      .limits = kLimits;
  r.add("SelfAdjointEigV2", 1, as_is([](A a) { return ops::self_adjoint_eigen(a.flag("compute_v", true)); })).limits =
      kLimits;
  r.add("Eig", 1, as_is([](A a) { return ops::general_eigen(a.flag("compute_v", true)); })).limits =
      "a vector's phase, and the order of the values, may differ from TensorFlow's";
  r.add("Cross", 2, import_cross);
}

void register_ctc(Registry& r) {
  r.add("CTCGreedyDecoder", 2, as_is([](A a) {
          return ops::ctc_greedy_decoder(a.flag("merge_repeated", false), a.integer("blank_index", -1));
        }));
  r.add("CTCBeamSearchDecoder", 2, as_is([](A a) {
          return ops::ctc_beam_decoder(a.integer("beam_width"), a.count("top_paths"), a.flag("merge_repeated", true));
        }));
  r.add("CTCLoss", 4, as_is([](A a) {
          return ops::ctc_loss({a.flag("preprocess_collapse_repeated", false), a.flag("ctc_merge_repeated", true),
                                a.flag("ignore_longer_outputs_than_inputs", false)});
        }));
}

}  // namespace

void register_maths(Registry& r) {
  r.add("Cumsum", 2, as_is(running_total<ops::RunningFn::Sum>));
  r.add("Cumprod", 2, as_is(running_total<ops::RunningFn::Prod>));
  r.add("CumulativeLogsumexp", 2, as_is(running_total<ops::RunningFn::LogSumExp>));
  r.add("LinSpace", 3, as_is(ops::linear_space));
  r.add("LRN", 1, as_is([](A a) {
          return ops::local_response_norm(a.integer("depth_radius", 5), a.real("bias", 1), a.real("alpha", 1),
                                          a.real("beta", 0.5));
        }));
  r.add("L2Loss", 1, import_l2_loss);
  r.add("EuclideanNorm", 2, import_euclidean_norm);
  r.add("SoftmaxCrossEntropyWithLogits", 2, import_cross_entropy).results = 1;
  r.add("SparseSoftmaxCrossEntropyWithLogits", 2, as_is(ops::sparse_cross_entropy)).results = 1;
  r.add("ApproximateEqual", 2, import_approximate_equal);
  for (const char* op : {"CheckNumerics", "CheckNumericsV2"}) {
    r.add(op, 1, as_is([](A a) { return ops::check_finite(a.text("message", "")); }));
  }

  r.add("Real", 1, as_is([] { return ops::complex_part(ops::ComplexPart::Real); }));
  r.add("Imag", 1, as_is([] { return ops::complex_part(ops::ComplexPart::Imag); }));
  r.add("ComplexAbs", 1, as_is([] { return ops::complex_part(ops::ComplexPart::Abs); }));
  r.add("Angle", 1, as_is([] { return ops::complex_part(ops::ComplexPart::Angle); }));
  r.add("Complex", 2, as_is(ops::make_complex));
  r.add("ConjugateTranspose", 2, [](Import& node) {
    return node.add_all(make_op<ops::Transpose>(), {conjugate(node, node.input(0)), node.input(1)});
  });
  r.add("HistogramFixedWidth", 3, as_is([](A a) { return ops::histogram(index_type(a, "dtype", Type::I32)); }));
  for (const ops::SpecialFunction& function : ops::special_functions()) {
    r.add(function.name, function.operands,
          [&function](Import& node) { return node.add_as_is(ops::special_function(function)); });
  }
  register_linear_algebra(r);
  register_ctc(r);
}

}  // namespace tract::tf
