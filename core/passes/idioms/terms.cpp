#include "core/passes/idioms/terms.h"

#include <algorithm>
#include <cmath>

namespace tract::idioms {
namespace {

using enum ops::BinaryFn;
using enum ops::UnaryFn;

// No idiom nests deeper, and it bounds the work on each node.
constexpr int kMaxDepth = 6;
constexpr int kMaxSumDepth = 2;

std::optional<Line> scalar_step(Value y) {
  if (y.is(Neg)) return Line{y[0], -1};
  const auto operands = declutter::with_constant(y);
  const std::optional<double> scalar = operands ? operands->constant.uniform() : std::nullopt;
  if (!scalar || !std::isnormal(*scalar)) return std::nullopt;
  const auto& [x, constant, is_first] = *operands;
  if (y.is(Add)) return Line{x, 1, *scalar};
  if (y.is(Sub)) return is_first ? Line{x, -1, *scalar} : Line{x, 1, -*scalar};
  if (y.is(Mul)) return Line{x, *scalar};
  if (y.is(Div) && !is_first) return Line{x, 1 / *scalar};
  return std::nullopt;
}

void add_factors(Term& term, Value y, int depth) {
  if (depth == 0 || (depth < kMaxDepth && y.has_one_use())) {
    if (const std::optional<Line> step = scalar_step(y); step && step->intercept == 0) {
      term.coefficient *= step->slope;
      return add_factors(term, step->x, depth + 1);
    }
    if (y.is(Mul)) {
      add_factors(term, y[0], depth + 1);
      return add_factors(term, y[1], depth + 1);
    }
  }
  term.factors.push_back(y);
}

void add_terms(std::vector<Term>& terms, Value y, double sign, int depth) {
  if ((y.is(Add) || y.is(Sub)) && (depth == 0 || (depth < kMaxSumDepth && y.has_one_use()))) {
    add_terms(terms, y[0], sign, depth + 1);
    return add_terms(terms, y[1], y.is(Sub) ? -sign : sign, depth + 1);
  }
  add_factors(terms.emplace_back(Term{sign}), y, 1);
}

std::optional<Cubic> product_of(const std::optional<Cubic>& a, const std::optional<Cubic>& b) {
  if (!a || !b) return std::nullopt;
  Cubic product{};
  for (size_t i = 0; i < a->size(); ++i) {
    for (size_t j = 0; j < b->size(); ++j) {
      const double part = (*a)[i] * (*b)[j];
      if (part == 0) continue;
      if (i + j >= product.size()) return std::nullopt;
      product[i + j] += part;
    }
  }
  return product;
}

std::optional<Cubic> cubic_of(Value y, Value x, int depth) {
  if (y == x) return Cubic{0, 1};
  if (depth == kMaxDepth) return std::nullopt;
  const auto of = [&](Value operand) { return cubic_of(operand, x, depth + 1); };
  if (const std::optional<Line> step = scalar_step(y)) {
    std::optional<Cubic> result = product_of(of(step->x), Cubic{step->slope});
    if (result) (*result)[0] += step->intercept;
    return result;
  }
  if (y.is(Mul)) return product_of(of(y[0]), of(y[1]));
  if (y.is(Square) || declutter::operand_beside(y, Pow, 3)) {
    const std::optional<Cubic> base = of(y[0]), square = product_of(base, base);
    return y.is(Square) ? square : product_of(square, base);
  }
  std::optional<Cubic> sum = y.is(Add) ? of(y[0]) : std::nullopt;
  const std::optional<Cubic> addend = sum ? of(y[1]) : std::nullopt;
  if (!addend) return std::nullopt;
  std::ranges::transform(*sum, *addend, sum->begin(), std::plus());
  return sum;
}

}  // namespace

Term term_of(Value y) {
  Term term;
  add_factors(term, y, 0);
  return term;
}

std::vector<Term> terms_of(Value y) {
  std::vector<Term> terms;
  add_terms(terms, y, 1, 0);
  return terms;
}

Line line_of(Value y) {
  Line line{y};
  for (int depth = 0; depth < kMaxDepth && line.x.has_one_use(); ++depth) {
    const std::optional<Line> step = scalar_step(line.x);
    if (!step) break;
    line = {step->x, line.slope * step->slope, line.intercept + line.slope * step->intercept};
  }
  return line;
}

bool is_close(double a, double b, Value precision) {
  return std::abs(a - b) <= std::abs(b) * (precision.fact().type == Type::F64 ? 1e-14 : 5e-7);
}

bool is_polynomial(Value y, Value x, const Cubic& wanted) {
  const std::optional<Cubic> cubic = cubic_of(y, x, 0);
  return cubic && std::ranges::equal(*cubic, wanted, [&](double a, double b) { return is_close(a, b, x); });
}

Outlet scaled(Builder& b, Outlet y, double coefficient) {
  const Type type = *b.fact(y).type;
  const bool is_one = type == Type::F64 ? coefficient == 1 : float(coefficient) == 1;
  return is_one ? y : ops::binary(b, Mul, y, b.constant(type, coefficient));
}

}  // namespace tract::idioms
