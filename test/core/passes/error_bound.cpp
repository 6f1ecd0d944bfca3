#include "test/core/passes/error_bound.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/control/branch.h"
#include "core/graph/infer.h"
#include "core/graph/leaves.h"
#include "core/kernels/isa.h"
#include "core/ops/build.h"
#include "core/ops/math/matmul.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/normalise.h"
#include "core/ops/nn/pool.h"

namespace tract::test {
namespace {

// What an op may be off by, relative to its own terms.
constexpr double kOwnError = 1e-5;
// Vector functions are not relative in their far tails.
constexpr double kTailError = 1e-9;
// Enough to make the sign of a zero uncertain. Smaller numbers are flushed.
constexpr double kTiny = 1e-35;
// Past this, another order of the same products may overflow.
constexpr double kHuge = 1e30;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Correctly rounded arithmetic may be merged, within `loose`, unless a Floor, a divisor or the like reads it. For such
/// a reader only sums and approximated functions may have moved it, within `strict`.
struct Tracked {
  Tensor value, strict, loose;
};
using Operands = std::vector<Tracked>;

Tensor zeros_like(const Tensor& value) { return Tensor::zeros(Type::F64, value.shape()); }
Tracked exact(const Tensor& value) { return {value, zeros_like(value), zeros_like(value)}; }
std::span<const double> of(const Tensor& tensor) { return tensor.values<double>(); }
bool is_zero(const Tensor& bound) { return std::ranges::count(of(bound), 0.) == bound.size(); }
bool is_whole(double value) { return value == std::rint(value); }
bool is_product(const Node& node) {
  return node.as<ops::Conv>() || node.as<ops::ConvTranspose>() || node.as<ops::MatMul>();
}

template <class Fn, class... More>
Tensor mapped(Fn fn, const Tensor& first, const More&... more) {
  Tensor result(Type::F64, first.shape());
  [&](auto... spans) {
    const std::span<double> to = result.mutable_values<double>();
    for (size_t i = 0; i < to.size(); ++i) to[i] = fn(spans[i]...);
  }(of(first), of(more)...);
  return result;
}

double distance(double a, double b) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  return std::isnan(a - b) ? kInfinity : std::abs(a - b);
}

enum class Kind { Arithmetic, Approximation, ExactReader };

Kind kind_of(const Node& node, const Operands& in) {
  if (const auto* unary = node.as<ops::Unary>()) {
    using enum ops::UnaryFn;
    const auto is_among = [&](std::initializer_list<ops::UnaryFn> fns) { return std::ranges::count(fns, unary->fn); };
    if (is_among({Neg, Abs, Square, Relu, Relu6})) return Kind::Arithmetic;
    return is_among({Floor, Sign, Sqrt, Rsqrt, Reciprocal}) ? Kind::ExactReader : Kind::Approximation;
  }
  using enum ops::BinaryFn;
  const ops::BinaryFn fn = node.as<ops::Binary>()->fn;
  const bool rounds = fn == Add && in[1].value.size() == 1 && in[1].value.doubles()[0] >= 0x1p22;
  return fn == Atan2 || rounds ? Kind::ExactReader : Kind::Arithmetic;
}

// Which operands take the function through a jump where they pass zero.
bool jumps_at_zero(const Node& node, size_t slot) {
  if (const auto* unary = node.as<ops::Unary>()) return unary->fn == ops::UnaryFn::Reciprocal;
  const ops::BinaryFn fn = node.as<ops::Binary>()->fn;
  return fn == ops::BinaryFn::Atan2 || (fn == ops::BinaryFn::Div && slot == 1);
}

// How far the function moves at the corners of its operands' intervals.
Tensor spread(const Node& node, const Operands& in, Tensor Tracked::*which, const Tensor& value) {
  Tensor result = zeros_like(value);
  unsigned uncertain = 0;
  for (size_t slot = 0; slot < in.size(); ++slot) uncertain |= unsigned(!is_zero(in[slot].*which)) << slot;
  if (uncertain == 0) return result;
  Tensors centres;
  for (const Tracked& operand : in) centres.push_back(operand.value.cast(Type::F64));
  const Tensor centre = evaluate(*node.op, centres)[0];
  for (unsigned corner = 0; corner <= uncertain; ++corner) {
    if ((corner & ~uncertain) != 0) continue;
    Tensors moved;
    for (size_t slot = 0; slot < in.size(); ++slot) {
      const double side = (corner >> slot & 1) != 0 ? 1 : -1;
      const auto move = [&](double x, double by) { return by == 0 ? x : x + side * by; };
      moved.push_back(mapped(move, centres[slot], in[slot].*which));
    }
    result = mapped([](double most, double a, double b) { return std::max(most, distance(a, b)); }, result, centre,
                    evaluate(*node.op, moved)[0]);
  }
  for (size_t slot = 0; slot < in.size(); ++slot) {
    const bool jumps = jumps_at_zero(node, slot);
    const auto lost = [&](double x, double by) {
      return std::isinf(by) || (jumps && by > 0 && by >= std::abs(x)) ? kInfinity : 0;
    };
    const Tensor unknown = mapped(lost, centres[slot], in[slot].*which);
    if (!is_zero(unknown)) result = evaluate(ops::Binary(ops::BinaryFn::Add), {result, unknown})[0];
  }
  return result;
}

Tracked through_function(const Node& node, const Operands& in, const Tensor& value) {
  const Kind kind = kind_of(node, in);
  const Tensor wide = value.cast(Type::F64);
  const auto with_own = [&](const Tensor& carried, bool always, double least) {
    const auto add = [&](double y, double bound) {
      if (!always && bound == 0) return 0.;
      if (!std::isfinite(y)) return bound;
      return std::abs(y) > kHuge ? kInfinity : bound + kOwnError * std::abs(y) + least;
    };
    return mapped(add, wide, carried);
  };
  if (kind == Kind::Approximation) {
    const Tensor bound = with_own(spread(node, in, &Tracked::loose, value), true, kTailError);
    return {value, bound, bound};
  }
  const Tensor carried = spread(node, in, &Tracked::strict, value);
  if (kind == Kind::Arithmetic) {
    Tensor strict = with_own(carried, false, 0);
    // A product with zero hides how far a factor is off, but not its sign.
    if (!std::ranges::all_of(in, is_zero, &Tracked::strict)) {
      for (const Tracked& operand : in) {
        const Tensor doubt = mapped([](double bound) { return bound > 0 ? kTiny : 0; }, operand.strict);
        strict = evaluate(ops::Binary(ops::BinaryFn::Maximum), {strict, doubt})[0];
      }
    }
    return {value, strict, with_own(spread(node, in, &Tracked::loose, value), true, 0)};
  }
  const auto* unary = node.as<ops::Unary>();
  const bool is_approximate = unary ? unary->fn == ops::UnaryFn::Rsqrt : jumps_at_zero(node, 0);
  Tensor bound = with_own(carried, is_approximate, 0);
  if (!is_zero(in[0].strict) && bound.shape() == in[0].strict.shape()) {
    bound = mapped([](double own, double before) { return before > 0 ? own + kTiny : own; }, bound, in[0].strict);
  }
  return {value, bound, bound};
}

Tracked through_product(const Node& node, const Operands& in, const Tensor& value) {
  const bool is_transposed = node.as<ops::ConvTranspose>() != nullptr;
  const Tracked &x = in[is_transposed ? 2 : 0], &weights = in[1];
  const auto product = [&](const Tensor& terms, const Tensor& filter) {
    if (is_zero(terms) || is_zero(filter)) return zeros_like(value);
    return evaluate(*node.op, is_transposed ? Tensors{in[0].value, filter, terms} : Tensors{terms, filter})[0];
  };
  const auto ones_like = [](const Tensor& tensor) { return Tensor::filled(Type::F64, tensor.shape(), 1); };
  const auto square = [](double term) { return term * term; };
  const auto reach = [](double term, double bound) { return std::abs(term) + bound + kTiny; };
  const Tensor terms = x.value.cast(Type::F64), filter = weights.value.cast(Type::F64);
  const Tensor carried = mapped(std::plus(), product(x.loose, mapped(reach, filter, weights.loose)),
                                product(mapped(reach, terms, x.loose), weights.loose));
  const Tensor window_squares = product(mapped(square, terms), ones_like(filter));

  // A convolution's filter counts whole, also where it hangs over the padding.
  Tensor filter_squares = Tensor::zeros(Type::F64, {value.dim(-1)});
  if (node.as<ops::Conv>()) {
    const std::span<double> sums = filter_squares.mutable_values<double>();
    for (size_t i = 0; i < of(filter).size(); ++i) sums[i % sums.size()] += square(of(filter)[i]);
  } else {
    filter_squares = product(ones_like(terms), mapped(square, filter));
  }
  const bool are_whole = std::ranges::all_of(of(filter), is_whole) && std::ranges::all_of(of(terms), is_whole);

  Tracked y = exact(value);
  const std::span<double> strict = y.strict.mutable_values<double>(), loose = y.loose.mutable_values<double>();
  for (size_t i = 0; i < loose.size(); ++i) {
    const double norms = std::sqrt(of(window_squares)[i] * of(filter_squares)[i % filter_squares.size()]);
    loose[i] = norms < kHuge ? of(carried)[i] + kOwnError * norms : kInfinity;
    strict[i] = are_whole && norms < 0x1p24 && of(carried)[i] == 0 ? 0 : loose[i];
  }
  return y;
}

Tracked through_softmax(const Tracked& x, const Tensor& value) {
  Tensor bound = value.cast(Type::F64);
  const std::span<double> y = bound.mutable_values<double>();
  const size_t width = value.dim(-1);
  for (size_t row = 0; row < y.size(); row += width) {
    const double growth = std::expm1(2 * std::ranges::max(of(x.loose).subspan(row, width)));
    for (double& element : y.subspan(row, width)) element = (element + kTailError) * (growth + kOwnError) + kTailError;
  }
  return {value, bound, bound};
}

Tracked through(const Node& node, const Operands& in, const Tensor& value) {
  if (value.type() != Type::F32 || value.size() == 0) return exact(value);
  if (node.as<ops::Unary>() || node.as<ops::Binary>()) return through_function(node, in, value);
  if (is_product(node)) return through_product(node, in, value);
  if (node.as<ops::Softmax>()) return through_softmax(in[0], value);

  const auto applied = [&](const auto& bound_of) {
    Tensors operands;
    for (const Tracked& x : in) operands.push_back(x.value.type() == Type::F32 ? bound_of(x) : x.value);
    return evaluate(*node.op, operands)[0];
  };
  const auto* pool = node.as<ops::Pool>();
  const auto* reduce = node.as<ops::Reduce>();
  if ((pool && pool->fn == ops::PoolFn::Average) || (reduce && reduce->fn != ops::ReduceFn::Max)) {
    const Tensor bound = applied([](const Tracked& x) {
      const auto own = [](double term, double carried) { return carried + kOwnError * std::abs(term) + kTiny; };
      return mapped(own, x.value.cast(Type::F64), x.loose);
    });
    return {value, bound, bound};
  }
  if (!pool && !reduce && !node.op->moves(0, in.size())) fail("no error bound is known for {}", node.op->name());
  Tracked y{value, applied([](const Tracked& x) { return x.strict; }),
            applied([](const Tracked& x) { return x.loose; })};
  if (pool || reduce) {  // which of -0 and 0 is the maximum depends on the order
    const auto either_zero = [](double most, double bound) { return most == 0 ? bound + kTiny : bound; };
    y.strict = mapped(either_zero, value.cast(Type::F64), y.strict);
  }
  return y;
}

Operands track(const Graph& graph, const Operands& inputs) {  // NOLINT(misc-no-recursion): as deep as branches region
  std::vector<Tracked> made(graph.size());
  for (size_t i = 0; i < inputs.size(); ++i) made[graph.inputs()[i].outlet.node] = inputs[i];
  for (const NodeId id : graph.order()) {
    const Node& node = graph.node(id);
    if (node.as<Source>()) continue;
    Operands in;
    Tensors values;
    for (const Outlet input : node.inputs) values.push_back(in.emplace_back(made[input.node]).value);
    if (const auto* constant = node.as<Const>()) {
      made[id] = exact(constant->value);
    } else if (const auto* branch = node.as<ops::Branch>()) {
      made[id] = track(branch->body(ops::is_true(values[0]) ? 0 : 1), {in.begin() + 1, in.end()})[0];
    } else {
      Tracked& y = made[id] = through(node, in, evaluate(*node.op, values)[0]);
      for (Tensor* bound : {&y.strict, &y.loose}) {
        *bound = mapped([](double by) { return std::isnan(by) ? kInfinity : by; }, *bound);
      }
    }
  }
  Operands outputs;
  for (const NamedOutlet& output : graph.outputs()) outputs.push_back(made[output.outlet.node]);
  return outputs;
}

}  // namespace

std::vector<Bounded> evaluate_with_bounds(const Graph& graph, const Tensors& inputs) {
  const kernels::FlushDenormals flush;
  Operands fed;
  for (const Tensor& input : inputs) fed.push_back(exact(input));
  std::vector<Bounded> results;
  for (const Tracked& y : track(graph, fed)) {
    // Nothing can have been merged into a product that is itself the output, so its whole numbers are exact.
    const Node& node = graph.node(graph.outputs()[results.size()].outlet);
    results.push_back({y.value, is_product(node) ? y.strict : y.loose});
  }
  return results;
}

std::string excess(const Tensor& got, const Bounded& want) {
  if (got.type() != want.value.type() || got.shape() != want.value.shape()) {
    return fmt::format("it is {}, and should be {}", Fact::like(got).to_string(), Fact::like(want.value).to_string());
  }
  const std::vector<double> ours = got.doubles(), plain = want.value.doubles();
  for (size_t i = 0; i < ours.size(); ++i) {
    const double bound = of(want.bound)[i];
    if (distance(ours[i], plain[i]) > bound + kTiny) {
      return fmt::format("element {} is {:.9g}, and should be within {:.3g} of {:.9g}", i, ours[i], bound, plain[i]);
    }
  }
  return "";
}

int64_t count_tight(const Bounded& result) {
  const auto is_tight = [](double value, double bound) {
    return double(bound <= std::fmax(1e-3, std::abs(value) / 100));
  };
  const Tensor tight = mapped(is_tight, result.value.cast(Type::F64), result.bound);
  return std::ranges::count(of(tight), 1.);
}

}  // namespace tract::test
