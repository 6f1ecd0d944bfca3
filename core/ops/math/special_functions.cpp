#include "core/ops/math/special_functions.h"

#include "core/ops/math/boost_math.h"

// The functions of orders 0 and 1 alone. Boost's public ones take any order, and are far slower to compile.
#include <array>
#include <boost/math/special_functions/bernoulli.hpp>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/detail/bessel_i0.hpp>
#include <boost/math/special_functions/detail/bessel_i1.hpp>
#include <boost/math/special_functions/detail/bessel_k0.hpp>
#include <boost/math/special_functions/detail/bessel_k1.hpp>
#include <boost/math/special_functions/detail/bessel_y0.hpp>
#include <boost/math/special_functions/detail/bessel_y1.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <cmath>
#include <numbers>

#include "core/ops/copy.h"
#include "core/ops/define.h"

namespace tract::ops {
namespace {

namespace boost_math = boost::math::detail;
using std::numbers::pi;

// Past this, exp(x) nears the end of a double's range, and the series below is exact.
constexpr double kLargeArgument = 500;

// Hankel's expansion, without its exponential: of K at x, and of I at -x.
double hankel_series(int order, double x) {
  double sum = 1, term = 1;
  for (int k = 1; k < 8; ++k) sum += term *= (4 * order * order - (2 * k - 1) * (2 * k - 1)) / (8 * k * x);
  return sum;
}

template <int kOrder, bool kScaled>
double bessel_i(const double* operands) {
  const double x = operands[0], size = std::fabs(x), sign = kOrder == 1 ? std::copysign(1, x) : 1;
  if (std::isnan(x)) return x;
  if (kScaled && size > kLargeArgument) return sign * hankel_series(kOrder, -size) / std::sqrt(2 * pi * size);
  if (std::isinf(x)) return NAN;
  const double value = kOrder == 0 ? boost_math::bessel_i0(size) : boost_math::bessel_i1(size);
  return sign * value * (kScaled ? std::exp(-size) : 1);
}

template <int kOrder, bool kScaled>
double bessel_k(const double* operands) {
  const double x = operands[0];
  if (!(x > 0)) return x <= 0 ? INFINITY : NAN;
  if (x > kLargeArgument) return hankel_series(kOrder, x) * std::sqrt(pi / (2 * x)) * (kScaled ? 1 : std::exp(-x));
  return (kOrder == 0 ? boost_math::bessel_k0(x) : boost_math::bessel_k1(x)) * (kScaled ? std::exp(x) : 1);
}

template <int kOrder>
double bessel_j(const double* operands) {
  const double x = operands[0];
  return !std::isfinite(x) ? NAN : kOrder == 0 ? boost_math::bessel_j0(x) : boost_math::bessel_j1(x);
}

template <int kOrder>
double bessel_y(const double* operands) {
  const double x = operands[0];
  if (!(x > 0) || std::isinf(x)) return x <= 0 ? -INFINITY : NAN;
  return kOrder == 0 ? boost_math::bessel_y0(x, Quiet()) : boost_math::bessel_y1(x, Quiet());
}

template <bool kUpper>
double incomplete_gamma(const double* operands) {
  const double a = operands[0], x = operands[1];
  if (x == 0 && !kUpper) return 0;
  if (!(a > 0 && x >= 0)) return NAN;
  if (std::isinf(x) || std::isinf(a)) return std::isinf(a) ? NAN : double(!kUpper);
  return kUpper ? boost::math::gamma_q(a, x, Quiet()) : boost::math::gamma_p(a, x, Quiet());
}

double incomplete_beta(const double* operands) {
  const double a = operands[0], b = operands[1], x = operands[2];
  if (a < 0 || b < 0 || (a == 0 && b == 0) || x < 0 || x > 1) return NAN;
  // As in TensorFlow, these limits hold even if another operand is NaN.
  if (a == 0 || b == 0) return a == 0;
  if (x == 0 || x == 1) return x == 1;
  return std::isfinite(a + b + x) ? boost::math::ibeta(a, b, x, Quiet()) : NAN;
}

// The sum of (q + k)^-s over k from 0: the first terms, and the rest by the Euler-Maclaurin formula.
double hurwitz_zeta(double s, double q) {
  constexpr double kFirstTailTerm = 20, kLeastOffset = -1e6;
  if (s == 1) return INFINITY;
  if (!(s > 1) || std::isnan(q)) return NAN;
  if (q <= 0 && q == std::floor(q)) return std::fmod(s, 2) == 0 ? INFINITY : NAN;
  if ((q <= 0 && s != std::floor(s)) || q < kLeastOffset) return NAN;
  double sum = 0;
  for (; q < kFirstTailTerm; q += 1) sum += std::pow(q, -s);
  const double first = std::pow(q, -s);
  sum += std::pow(q, 1 - s) / (s - 1) + first / 2;
  double factor = first * s / (2 * q);
  for (int k = 1; k <= 8 && first > 0; ++k) {
    sum += boost::math::unchecked_bernoulli_b2n<double>(k) * factor;
    factor *= (s + 2 * k - 1) * (s + 2 * k) / ((2 * k + 1) * (2 * k + 2) * q * q);
  }
  return sum;
}

double polygamma(const double* operands) {
  const double order = operands[0], x = operands[1];
  if (order < 0 || order != std::floor(order)) return NAN;
  if (order == 0) return boost::math::digamma(x, Quiet());
  return (std::fmod(order, 2) == 0 ? -1 : 1) * std::tgamma(order + 1) * hurwitz_zeta(order + 1, x);
}

constexpr SpecialFunction kFunctions[] = {
    {"BesselI0", 1, bessel_i<0, false>},
    {"BesselI1", 1, bessel_i<1, false>},
    {"BesselI0e", 1, bessel_i<0, true>},
    {"BesselI1e", 1, bessel_i<1, true>},
    {"BesselK0", 1, bessel_k<0, false>},
    {"BesselK1", 1, bessel_k<1, false>},
    {"BesselK0e", 1, bessel_k<0, true>},
    {"BesselK1e", 1, bessel_k<1, true>},
    {"BesselJ0", 1, bessel_j<0>},
    {"BesselJ1", 1, bessel_j<1>},
    {"BesselY0", 1, bessel_y<0>},
    {"BesselY1", 1, bessel_y<1>},
    {"Igamma", 2, incomplete_gamma<false>},
    {"Igammac", 2, incomplete_gamma<true>},
    {"Betainc", 3, incomplete_beta},
    {"Polygamma", 2, polygamma},
    {"Zeta", 2, [](const double* operands) { return hurwitz_zeta(operands[0], operands[1]); }},
};

}  // namespace

std::span<const SpecialFunction> special_functions() { return kFunctions; }

OpPtr special_function(const SpecialFunction& function) {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    std::vector<ShapeRef> shapes;
    for (size_t i = 0; i < in.size(); ++i) {
      s.equals(in[i].type, out[0].type);
      shapes.push_back(in[i].shape);
    }
    s.require(out[0].type, is_float, "a float type");
    in.size() == 1 ? s.equals(out[0].shape, in[0].shape) : s.broadcasts(out[0].shape, shapes);
  };
  const auto eval = [compute = function.compute](const Tensors& in, Tensors& out) {
    Tensors wide;
    for (const Tensor& operand : in) wide.push_back(broadcast_to(operand, out[0].shape()).cast(Type::F64));
    Tensor results(Type::F64, out[0].shape());
    std::array<double, 3> operands{};
    for (int64_t i = 0; i < results.size(); ++i) {
      for (size_t k = 0; k < wide.size(); ++k) operands[k] = wide[k].values<double>()[i];
      results.mutable_values<double>()[i] = compute(operands.data());
    }
    out[0].assign(results);
  };
  return define({.name = function.name, .axis_map = broadcasts_inputs(), .rules = rules, .eval = eval});
}

}  // namespace tract::ops
