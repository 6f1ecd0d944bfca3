// The reference for every fast form of an element function, with which it shares no arithmetic.
#include "core/ops/math/plain_functions.h"

#include <cmath>
#include <complex>
#include <limits>
#include <numbers>

#include "core/base/error.h"
#include "core/ops/math/boost_math.h"
#include "core/ops/wide_type.h"

namespace tract::ops {
namespace {

using kernels::ElementFn;
using kernels::has_trait;
using kernels::wrapping;
using namespace kernels::element_traits;
using Complex = std::complex<double>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// The functions that differ between real numbers, complex numbers and integers.

double absolute(double x) { return std::fabs(x); }
auto absolute(std::integral auto x) { return x < 0 ? -wrapping(x) : wrapping(x); }

double sign(double x) { return std::isnan(x) ? x : (x > 0) - (x < 0); }
Complex sign(Complex z) { return z == 0.0 ? z : z / std::abs(z); }
int sign(std::integral auto x) { return (x > 0) - (x < 0); }

double rounded(double x) { return std::nearbyint(x); }
auto rounded(std::integral auto x) { return x; }

Complex conjugate(Complex z) { return std::conj(z); }
auto conjugate(auto x) { return x; }

double squared_size(Complex z) { return std::norm(z); }
auto squared_size(auto x) { return x * x; }

double exp_minus_one(double x) { return std::expm1(x); }
Complex exp_minus_one(Complex z) { return std::exp(z) - 1.0; }

auto log_of_one_plus(std::floating_point auto x) { return std::log1p(x); }
Complex log_of_one_plus(Complex z) { return std::log(z + 1.0); }

auto sigmoid(auto x) { return 1.0 / (1.0 + std::exp(-x)); }
auto relu6(auto x) { return x < 0 ? 0 : x > 6 ? 6 : x; }

// `std::lgamma` writes to a global.
double log_gamma(double x) {
  int sign_of_gamma = 0;
  return lgamma_r(x, &sign_of_gamma);
}

template <class T>
T quotient(T x, T y) {
  if constexpr (std::is_integral_v<T>) {
    if (y == 0) fail("integer division by zero");
    if (std::is_signed_v<T> && y == T(-1)) return T(-wrapping(x));
  }
  return x / y;
}

auto truncated_quotient(std::floating_point auto x, auto y) { return std::trunc(x / y); }
auto truncated_quotient(std::integral auto x, auto y) { return quotient(x, y); }

auto truncated_remainder(std::floating_point auto x, auto y) { return std::fmod(x, y); }
auto truncated_remainder(std::integral auto x, auto y) { return decltype(x)(x - quotient(x, y) * wrapping(y)); }

auto floored_remainder(auto x, auto y) {
  const auto rest = truncated_remainder(x, y);
  return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

auto floored_quotient(std::floating_point auto x, auto y) { return std::floor(x / y); }
auto floored_quotient(std::integral auto x, auto y) {
  return quotient(x, y) - (truncated_remainder(x, y) != floored_remainder(x, y));
}

auto power(auto x, auto y) { return std::pow(x, y); }
uint64_t power(std::integral auto base, auto exponent) {
  if (exponent < 0) fail("integers cannot be raised to negative powers");
  uint64_t result = 1;
  for (uint64_t square = base; exponent != 0; exponent /= 2, square *= square) result *= exponent % 2 ? square : 1;
  return result;
}

template <class T>
using Function = T (*)(T, T);

// The traits of the rows that are evaluated as `T`. Booleans count as 0 and 1.
template <class T>
constexpr unsigned kEvaluatedAs = std::is_floating_point_v<T>  ? kFloats
                                  : std::is_same_v<T, Complex> ? kComplex
                                  : std::is_signed_v<T>        ? kIntegers | kBooleans
                                                               : kIntegers;

template <class T>
Function<T> function_of(ElementFn fn) {
  switch (fn) {
#define TRACT_PLAIN(name, is_wanted, plain)                                             \
  case ElementFn::name:                                                                 \
    if constexpr (is_wanted) return [](T x, [[maybe_unused]] T y) { return T(plain); }; \
    break;
#define TRACT_UNARY(name, traits, plain, forms) \
  TRACT_PLAIN(name, (((traits)&kEvaluatedAs<T>) != 0 && !std::is_same_v<T, float>), plain)
#define TRACT_BINARY(name, traits, plain, forms) TRACT_PLAIN(name, ((traits)&kEvaluatedAs<T>) != 0, plain)
#define TRACT_STEP(...)
#include "core/kernels/element_table.h"
#undef TRACT_PLAIN
    default: break;
  }
  fail("it is not defined for {}", name_of(type_of<T>()));
}

template <class T>
void evaluate_as(ElementFn fn, const Tensor& x, const Tensor& y, Tensor& result) {
  const Function<T> function = function_of<T>(fn);
  const Widened<T> left(x), right(y ? y : Tensor::scalar(T()));
  const int64_t left_step = x.size() > 1, right_step = y.size() > 1;
  Accumulator<T> out(result);
  for (int64_t i = 0; i < result.size(); ++i) out[i] = function(left[i * left_step], right[i * right_step]);
  out.store();
}

}  // namespace

const char* function_name(ElementFn fn) {
  switch (fn) {
#define TRACT_STEP(name, ...) \
  case ElementFn::name:       \
    return #name;
#define TRACT_UNARY TRACT_STEP
#define TRACT_BINARY TRACT_STEP
#include "core/kernels/element_table.h"
  }
  __builtin_unreachable();
}

bool is_defined_for(ElementFn fn, Type type) {
  if (type == Type::Bool) return has_trait(fn, kBooleans);
  if (type == Type::String) return has_trait(fn, kStrings);
  if (is_complex(type)) return has_trait(fn, kComplex);
  return is_real(type) && has_trait(fn, is_float(type) ? kFloats : kIntegers);
}

void evaluate_function(ElementFn fn, const Tensor& x, const Tensor& y, Tensor& result) {
  const Type type = x.type();
  if (is_complex(type)) return evaluate_as<Complex>(fn, x, y, result);
  if (type == Type::U64) return evaluate_as<uint64_t>(fn, x, y, result);
  if (!is_float(type)) return evaluate_as<int64_t>(fn, x, y, result);
  // Two narrow floats are combined in f32, as TensorFlow does, since floor(x / y) can differ by one in f64.
  if (type != Type::F64 && arity(fn) == 2) return evaluate_as<float>(fn, x, y, result);
  evaluate_as<double>(fn, x, y, result);
}

}  // namespace tract::ops
