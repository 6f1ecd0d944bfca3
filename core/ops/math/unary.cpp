#include "core/ops/math/unary.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/ops/define.h"
#include "core/ops/math/special_functions.h"
#include "core/ops/wide_type.h"

namespace tract::ops {
namespace {

using Complex = std::complex<double>;

// One function, for each class of types that has it.
struct Row {
  UnaryFn fn;
  const char* name;
  double (*real)(double) = nullptr;
  Complex (*complex)(Complex) = nullptr;
  int64_t (*integer)(int64_t) = nullptr;
};

template <class F>
constexpr Row analytic(UnaryFn fn, const char* name, F function) {
  return {fn, name, function, function};
}

template <class T>
T sigmoid(T x) {
  return 1.0 / (1.0 + std::exp(-x));
}

template <class T>
T relu6(T x) {
  return x < 0 ? 0 : x > 6 ? 6 : x;
}

int64_t negated(int64_t x) { return int64_t(-uint64_t(x)); }
int64_t unchanged(int64_t x) { return x; }
double elu(double x) { return x < 0 ? std::expm1(x) : x; }

double gelu_by_tanh(double x) {
  return 0.5 * x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
}

using enum UnaryFn;
constexpr Row kRows[] = {
    {Abs, "Abs", [](double x) { return std::fabs(x); }, nullptr, [](int64_t x) { return x < 0 ? negated(x) : x; }},
    {Neg, "Neg", [](double x) { return -x; }, [](Complex z) { return -z; }, negated},
    {Sign, "Sign", [](double x) { return std::isnan(x) ? x : (x > 0) - (x < 0); },
     [](Complex z) { return z == 0.0 ? z : z / std::abs(z); }, [](int64_t x) -> int64_t { return (x > 0) - (x < 0); }},
    {Square, "Square", [](double x) { return x * x; }, [](Complex z) { return z * z; },
     [](int64_t x) { return int64_t(uint64_t(x) * uint64_t(x)); }},
    analytic(Reciprocal, "Reciprocal", [](auto x) { return 1.0 / x; }),
    analytic(Sqrt, "Sqrt", [](auto x) { return std::sqrt(x); }),
    analytic(Rsqrt, "Rsqrt", [](auto x) { return 1.0 / std::sqrt(x); }),
    analytic(Exp, "Exp", [](auto x) { return std::exp(x); }),
    {Expm1, "Expm1", [](double x) { return std::expm1(x); }, [](Complex z) { return std::exp(z) - 1.0; }},
    analytic(Log, "Log", [](auto x) { return std::log(x); }),
    {Log1p, "Log1p", [](double x) { return std::log1p(x); }, [](Complex z) { return std::log(z + 1.0); }},
    {Ceil, "Ceil", [](double x) { return std::ceil(x); }},
    {Floor, "Floor", [](double x) { return std::floor(x); }},
    {Round, "Round", [](double x) { return std::nearbyint(x); }, nullptr, unchanged},
    analytic(Sin, "Sin", [](auto x) { return std::sin(x); }),
    analytic(Cos, "Cos", [](auto x) { return std::cos(x); }),
    analytic(Tan, "Tan", [](auto x) { return std::tan(x); }),
    analytic(Asin, "Asin", [](auto x) { return std::asin(x); }),
    analytic(Acos, "Acos", [](auto x) { return std::acos(x); }),
    analytic(Atan, "Atan", [](auto x) { return std::atan(x); }),
    analytic(Sinh, "Sinh", [](auto x) { return std::sinh(x); }),
    analytic(Cosh, "Cosh", [](auto x) { return std::cosh(x); }),
    analytic(Tanh, "Tanh", [](auto x) { return std::tanh(x); }),
    analytic(Asinh, "Asinh", [](auto x) { return std::asinh(x); }),
    analytic(Acosh, "Acosh", [](auto x) { return std::acosh(x); }),
    analytic(Atanh, "Atanh", [](auto x) { return std::atanh(x); }),
    {Erf, "Erf", [](double x) { return std::erf(x); }},
    {Erfc, "Erfc", [](double x) { return std::erfc(x); }},
    {Erfinv, "Erfinv", inverse_erf},
    {Ndtri, "Ndtri", inverse_normal},
    {Lgamma, "Lgamma",
     [](double x) {
       int sign = 0;
       return lgamma_r(x, &sign);
     }},
    {Digamma, "Digamma", digamma},
    {Relu, "Relu", [](double x) { return x < 0 ? 0 : x; }, nullptr, [](int64_t x) { return x < 0 ? 0 : x; }},
    {Relu6, "Relu6", relu6<double>, nullptr, relu6<int64_t>},
    {LeakyRelu, "LeakyRelu", [](double x) { return x; }},  // the slope is applied by eval
    {Elu, "Elu", elu},
    {Selu, "Selu", [](double x) { return elu(x) * (x < 0 ? 1.7580993408473768599 : 1.0507009873554804934); }},
    {Sigmoid, "Sigmoid", sigmoid<double>, sigmoid<Complex>},
    {Softplus, "Softplus", [](double x) { return (x < 0 ? 0 : x) + std::log1p(std::exp(-std::fabs(x))); }},
    {Softsign, "Softsign", [](double x) { return x / (1 + std::fabs(x)); }},
    {Swish, "Swish", [](double x) { return x * sigmoid(x); }},
    {HardSwish, "HardSwish", [](double x) { return x * relu6(x + 3) / 6; }},
    {Gelu, "Gelu", [](double x) { return 0.5 * x * (1 + std::erf(x / std::numbers::sqrt2)); }},
    {GeluTanh, "GeluTanh", gelu_by_tanh},
    {IsFinite, "IsFinite", [](double x) -> double { return std::isfinite(x); }},
    {IsInf, "IsInf", [](double x) -> double { return std::isinf(x); }},
    {IsNan, "IsNan", [](double x) -> double { return std::isnan(x); }},
    {LogicalNot, "LogicalNot", nullptr, nullptr, [](int64_t x) -> int64_t { return !x; }},
    {Invert, "Invert", nullptr, nullptr, [](int64_t x) { return ~x; }},
    {Conj, "Conj", [](double x) { return x; }, [](Complex z) { return std::conj(z); }, unchanged},
};
static_assert(std::ranges::all_of(kRows, [](const Row& row) { return &row == &kRows[size_t(row.fn)]; }));

bool accepts(const Row& row, Type type) {
  if (row.fn == LogicalNot) return type == Type::Bool;
  return is_float(type) ? bool(row.real) : is_complex(type) ? bool(row.complex) : is_real(type) && row.integer;
}

template <class T, class F>
void map(const Tensor& x, Tensor& y, F function) {
  const Widened<T> in(x);
  Accumulator<T> out(y);
  for (int64_t i = 0; i < x.size(); ++i) out[i] = function(in[i]);
  out.store();
}

}  // namespace

std::string Unary::name() const { return kRows[size_t(fn)].name; }

Attributes Unary::attributes() const { return fn == LeakyRelu ? Attributes{{"alpha", alpha}} : Attributes{}; }

void Unary::rules(Solver& s, Ports in, Ports out) const {
  if (fn == IsFinite || fn == IsInf || fn == IsNan) {
    s.equals(out[0].type, Type::Bool);
  } else {
    s.equals(out[0].type, in[0].type);
  }
  s.equals(out[0].shape, in[0].shape);
  if (fn == LogicalNot) s.equals(in[0].type, Type::Bool);
  if (in[0]->type && !accepts(kRows[size_t(fn)], *in[0]->type)) fail("it is not defined for {}", name_of(*in[0]->type));
  if (std::optional<Dims> elements = in[0]->elements; elements && (fn == Neg || fn == Abs || fn == Relu)) {
    for (Dim& x : *elements) x = fn == Neg ? -x : max(x, fn == Abs ? -x : 0);
    s.equals(out[0].value, *elements);
  }
}

void Unary::eval(const Tensors& in, Tensors& out) const {
  const Row& row = kRows[size_t(fn)];
  if (fn == LeakyRelu) return map<double>(in[0], out[0], [&](double x) { return x > 0 ? x : x * alpha; });
  if (is_float(in[0].type())) return map<double>(in[0], out[0], row.real);
  if (is_complex(in[0].type())) return map<Complex>(in[0], out[0], row.complex);
  if (in[0].type() == Type::U64 && (fn == Abs || fn == Sign || fn == Relu || fn == Relu6)) {
    // The rows would take the upper half of u64 for negative.
    const uint64_t most = fn == Sign ? 1 : fn == Relu6 ? 6 : UINT64_MAX;
    return map<uint64_t>(in[0], out[0], [most](uint64_t x) { return std::min(x, most); });
  }
  map<int64_t>(in[0], out[0], row.integer);
}

Attributes Cast::attributes() const { return {{"to", to}}; }

void Cast::rules(Solver& s, Ports in, Ports out) const {
  s.equals(out[0].type, to);
  s.equals(out[0].shape, in[0].shape);
  if (in[0]->type != to) s.require(in[0].type, is_plain, "numbers or booleans");
  if (in[0]->elements && (to == Type::I32 || to == Type::I64)) s.equals(out[0].value, *in[0]->elements);
}

void Cast::eval(const Tensors& in, Tensors& out) const { out[0].assign(in[0]); }

OpPtr check_finite(std::string message) {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    s.require(in[0].type, is_float, "a float type");
    s.alike(out[0], in[0]);
  };
  const auto eval = [message](const Tensors& in, Tensors& out) {
    for (const double value : in[0].doubles()) {
      if (!std::isfinite(value)) fail("its input holds {}: {}", value, message);
    }
    out[0].assign(in[0]);
  };
  return define({.name = "CheckNumerics",
                 .attributes = {{"message", message}},
                 .axis_map = mixes_last_axes(0),
                 .rules = rules,
                 .eval = eval});
}

}  // namespace tract::ops
