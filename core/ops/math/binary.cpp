#include "core/ops/math/binary.h"

#include <algorithm>
#include <cmath>

#include "core/ops/array/rows.h"
#include "core/ops/copy.h"
#include "core/ops/wide_type.h"

namespace tract::ops {
namespace {

using Complex = std::complex<double>;
template <class T>
using Function = T (*)(T, T);

// One function, for each class of types that has it. Narrow floats are computed as f32, like TensorFlow's, since
// floor(a / b) can differ by one in f64.
struct Row {
  BinaryFn fn;
  const char* name;
  Function<float> single = nullptr;
  Function<double> real = nullptr;
  Function<Complex> complex = nullptr;
  Function<int64_t> integer = nullptr;
  Function<uint64_t> natural = nullptr;
};

template <class F, class G>
constexpr Row all_numbers(BinaryFn fn, const char* name, F inexact, G exact) {
  return {fn, name, inexact, inexact, inexact, exact, exact};
}
template <class F>
constexpr Row ring(BinaryFn fn, const char* name, F function) {
  return all_numbers(fn, name, function, []<class T>(T a, T b) { return T(F{}(uint64_t(a), uint64_t(b))); });
}
template <class F, class G>
constexpr Row reals(BinaryFn fn, const char* name, F inexact, G exact) {
  return {fn, name, inexact, inexact, nullptr, exact, exact};
}
template <class F>
constexpr Row reals(BinaryFn fn, const char* name, F function) {
  return reals(fn, name, function, function);
}
template <class F>
constexpr Row inexact(BinaryFn fn, const char* name, F function) {
  return {fn, name, function, function, function};
}
template <class F>
constexpr Row integers(BinaryFn fn, const char* name, F function) {
  return {fn, name, nullptr, nullptr, nullptr, function, function};
}

constexpr auto kQuotient = []<class T>(T a, T b) -> T {
  if (b == 0) fail("integer division by zero");
  return std::is_signed_v<T> && b == T(-1) ? T(-uint64_t(a)) : a / b;
};
constexpr auto kRemainder = []<class T>(T a, T b) -> T {
  if constexpr (std::is_integral_v<T>) {
    return a - kQuotient(a, b) * uint64_t(b);
  } else {
    return std::fmod(a, b);
  }
};
constexpr auto kFloorRemainder = []<class T>(T a, T b) -> T {
  const T rest = kRemainder(a, b);
  return rest != 0 && (T(0) > rest) != (T(0) > b) ? rest + b : rest;
};
constexpr auto kIntegerPower = []<class T>(T base, T exponent) -> T {
  if (T(0) > exponent) fail("integers cannot be raised to negative powers");
  uint64_t result = 1;
  for (uint64_t square = base; exponent != 0; exponent /= 2, square *= square) result *= exponent % 2 ? square : 1;
  return T(result);
};
constexpr auto kEqual = []<class T>(T a, T b) -> T { return T(a == b); };
constexpr auto kNotEqual = []<class T>(T a, T b) -> T { return T(a != b); };

template <class T>
T log_of_one_plus(T x) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::log1p(x);
  } else {
    return std::log(x + 1.0);
  }
}

template <class T>
T squared_size(T x) {
  if constexpr (std::is_same_v<T, Complex>) {
    return std::norm(x);
  } else {
    return x * x;
  }
}

using enum BinaryFn;
constexpr Row kRows[] = {
    ring(Add, "Add", [](auto a, auto b) { return a + b; }),
    ring(Sub, "Sub", [](auto a, auto b) { return a - b; }),
    ring(Mul, "Mul", [](auto a, auto b) { return a * b; }),
    all_numbers(
        Div, "Div", [](auto a, auto b) { return a / b; }, kQuotient),
    reals(
        FloorDiv, "FloorDiv", [](auto a, auto b) { return std::floor(a / b); },
        []<class T>(T a, T b) -> T { return kQuotient(a, b) - (kRemainder(a, b) != kFloorRemainder(a, b)); }),
    reals(FloorMod, "FloorMod", kFloorRemainder),
    reals(
        TruncateDiv, "TruncateDiv", [](auto a, auto b) { return std::trunc(a / b); }, kQuotient),
    reals(TruncateMod, "TruncateMod", kRemainder),
    all_numbers(
        Pow, "Pow", [](auto a, auto b) { return std::pow(a, b); }, kIntegerPower),
    reals(Maximum, "Maximum", [](auto a, auto b) { return a >= b || std::isnan(a) ? a : b; }),
    reals(Minimum, "Minimum", [](auto a, auto b) { return a <= b || std::isnan(a) ? a : b; }),
    ring(SquaredDifference, "SquaredDifference", [](auto a, auto b) { return squared_size(a - b); }),
    inexact(DivNoNan, "DivNoNan", []<class T>(T a, T b) { return b == T(0) ? T(0) : a / b; }),
    inexact(MulNoNan, "MulNoNan", []<class T>(T a, T b) { return b == T(0) ? T(0) : a * b; }),
    inexact(Xdivy, "Xdivy", []<class T>(T a, T b) { return a == T(0) ? T(0) : a / b; }),
    inexact(Xlogy, "Xlogy", []<class T>(T a, T b) { return a == T(0) ? T(0) : a * std::log(b); }),
    inexact(Xlog1py, "Xlog1py", []<class T>(T a, T b) { return a == T(0) ? T(0) : a * log_of_one_plus(b); }),
    reals(
        Atan2, "Atan2", [](auto a, auto b) { return std::atan2(a, b); }, nullptr),
    reals(
        Prelu, "Prelu", [](auto a, auto b) { return a > 0 ? a : a * b; }, nullptr),
    integers(BitwiseAnd, "BitwiseAnd", [](auto a, auto b) { return a & b; }),
    integers(BitwiseOr, "BitwiseOr", [](auto a, auto b) { return a | b; }),
    integers(BitwiseXor, "BitwiseXor", [](auto a, auto b) { return a ^ b; }),
    integers(LeftShift, "LeftShift", [](auto a, auto b) { return a << b; }),
    integers(RightShift, "RightShift", [](auto a, auto b) { return a >> b; }),
    integers(LogicalAnd, "LogicalAnd", [](auto a, auto b) { return a & b; }),
    integers(LogicalOr, "LogicalOr", [](auto a, auto b) { return a | b; }),
    all_numbers(Equal, "Equal", kEqual, kEqual),
    all_numbers(NotEqual, "NotEqual", kNotEqual, kNotEqual),
    reals(Less, "Less", []<class T>(T a, T b) -> T { return a < b; }),
    reals(LessEqual, "LessEqual", []<class T>(T a, T b) -> T { return a <= b; }),
    reals(Greater, "Greater", []<class T>(T a, T b) -> T { return a > b; }),
    reals(GreaterEqual, "GreaterEqual", []<class T>(T a, T b) -> T { return a >= b; }),
};
static_assert(std::ranges::all_of(kRows, [](const Row& row) { return &row == &kRows[size_t(row.fn)]; }));

bool is_comparison(BinaryFn fn) { return fn >= Equal; }

bool accepts(const Row& row, Type type) {
  const bool tests_equality = row.fn == Equal || row.fn == NotEqual;
  if (row.fn == LogicalAnd || row.fn == LogicalOr) return type == Type::Bool;
  if (type == Type::String) return tests_equality || row.fn == Add;
  if (type == Type::Bool) return tests_equality;
  return is_float(type) ? bool(row.real) : is_complex(type) ? bool(row.complex) : is_real(type) && row.integer;
}

template <class T>
void combine(const Tensor& a, const Tensor& b, Tensor& result, Function<T> function) {
  const auto spread = [&](const Tensor& x) { return x.size() == 1 ? x : broadcast_to(x, result.shape()); };
  const Widened<T> left(spread(a)), right(spread(b));
  const int64_t left_step = a.size() > 1, right_step = b.size() > 1;
  Accumulator<T> out(result);
  for (int64_t i = 0; i < result.size(); ++i) out[i] = function(left[i * left_step], right[i * right_step]);
  out.store();
}

void combine_strings(BinaryFn fn, const Tensor& a, const Tensor& b, Tensor& result) {
  const Tensor left = broadcast_to(a, result.shape()), right = broadcast_to(b, result.shape());
  for (int64_t i = 0; i < result.size(); ++i) {
    const std::string &x = left.values<std::string>()[i], &y = right.values<std::string>()[i];
    if (fn == Add) {
      result.mutable_values<std::string>()[i] = x + y;
    } else {
      result.mutable_values<bool>()[i] = (x == y) == (fn == Equal);
    }
  }
}

// TensorFlow shifts by no less than 0 and by less than the width.
Tensor clamped_shifts(const Tensor& shifts) {
  Tensor clamped = shifts.cast(Type::F64).clone();
  for (double& shift : clamped.mutable_values<double>())
    shift = std::clamp(shift, 0., 8. * double(size_of(shifts.type())) - 1);
  return clamped;
}

Dim is_negative(const Dim& x) { return x.is_at_most(-1) ? 1 : x.is_at_least(0) ? 0 : Dim(); }

Dim symbolic_result(BinaryFn fn, const Dim& a, const Dim& b) {
  const bool divides = b.integer() != 0;
  const bool floors = divides && a.is_at_least(0) && b.is_at_least(0);
  switch (fn) {
    case Add: return a + b;
    case Sub: return a - b;
    case Mul: return a * b;
    case FloorDiv: return divides ? a / b : Dim();
    case FloorMod: return divides ? a % b : Dim();
    case Div:
    case TruncateDiv: return floors ? a / b : Dim();
    case TruncateMod: return floors ? a % b : Dim();
    case Maximum: return max(a, b);
    case Minimum: return min(a, b);
    case Equal: return same_size(a, b) ? 1 : always_differ(a, b) ? 0 : Dim();
    case NotEqual: return 1 - symbolic_result(Equal, a, b);
    case Less: return is_negative(a - b);
    case LessEqual: return is_negative(a - b - 1);
    case Greater: return is_negative(b - a);
    case GreaterEqual: return is_negative(b - a - 1);
    default: return {};
  }
}

// For each element of the result, the position of the operand's element.
Ints positions(const Fact& operand, const Shape& result) {
  return broadcast_to(Tensor::of(*operand.fixed_shape(), count_up(*operand.size().integer())), result).ints();
}

void solve_elements(BinaryFn fn, Solver& s, Ports in, Ports out) {
  if ((!in[0]->elements && !in[1]->elements) || !out[0]->is_fixed() || out[0]->value) return;
  const std::optional<Dims> a = in[0]->dims(), b = in[1]->dims();
  const Shape shape = *out[0]->fixed_shape();
  if (!a || !b || volume(shape) > kMaxSymbolicElements) return;
  const Ints left = positions(*in[0], shape), right = positions(*in[1], shape);
  Dims results;
  for (size_t i = 0; i < left.size(); ++i) results.push_back(symbolic_result(fn, (*a)[left[i]], (*b)[right[i]]));
  if (!is_comparison(fn)) {
    s.equals(out[0].value, results);
  } else if (const std::optional<Ints> verdicts = to_ints(results)) {
    s.equals(out[0].value, Tensor::from_ints(Type::Bool, shape, *verdicts));
  }
}

}  // namespace

std::string Binary::name() const { return kRows[size_t(fn)].name; }

Attributes Binary::attributes() const { return {{"operands", AttributeValue(int(operands)).hidden()}}; }

std::optional<double> Binary::harmless_value(size_t input, const Facts& in) const {
  return input == 1 && refuses_some_integers(fn) && is_integer(*in[1].type) ? std::optional(1.0) : std::nullopt;
}

void Binary::rules(Solver& s, Ports in, Ports out) const {
  s.equals(in[1].type, in[0].type);
  if (is_comparison(fn)) {
    s.equals(out[0].type, Type::Bool);
  } else {
    s.equals(out[0].type, in[0].type);
  }
  if (in[0]->type && !accepts(kRows[size_t(fn)], *in[0]->type)) fail("it is not defined for {}", name_of(*in[0]->type));
  if (operands == Operands::Broadcast) {
    s.broadcasts(out[0].shape, {in[0].shape, in[1].shape});
  } else {
    s.equals(out[0].shape, in[0].shape);
  }
  if (operands == Operands::SameShape) s.equals(in[1].shape, in[0].shape);
  if (operands == Operands::Bias) {
    s.equals(in[1].rank, 1);
    s.equals(in[0].shape[-1], in[1].shape[0], "channels");
  }
  solve_elements(fn, s, in, out);
}

void Binary::eval(const Tensors& in, Tensors& out) const {
  const Row& row = kRows[size_t(fn)];
  const Type type = in[0].type();
  const Tensor &a = in[0], b = fn == LeftShift || fn == RightShift ? clamped_shifts(in[1]) : in[1];
  if (type == Type::String) return combine_strings(fn, a, b, out[0]);
  if (type == Type::F64) return combine(a, b, out[0], row.real);
  if (is_float(type)) return combine(a, b, out[0], row.single);
  if (is_complex(type)) return combine(a, b, out[0], row.complex);
  if (type == Type::U64) return combine(a, b, out[0], row.natural);
  combine(a, b, out[0], row.integer);
}

}  // namespace tract::ops
