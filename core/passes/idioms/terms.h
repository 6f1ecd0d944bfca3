#pragma once

#include <array>

#include "core/passes/declutter/value.h"

// Arithmetic read as sums and products, so that an idiom matches however its operands are ordered and grouped.
namespace tract::idioms {

using declutter::Result;
using declutter::Value;

/// coefficient * factors[0] * factors[1]...
struct Term {
  double coefficient = 1;
  std::vector<Value> factors;
};

/// Expands `y`, and the products, negations and scalar divisions under it that have one use.
Term term_of(Value y);
/// Expands `y`, and the sums and differences under it that have one use.
std::vector<Term> terms_of(Value y);

/// slope * x + intercept.
struct Line {
  Value x;
  double slope = 1, intercept = 0;
};
/// Looks through arithmetic with scalars, where each step has one use.
Line line_of(Value y);

/// The coefficients of 1, x, x^2 and x^3.
using Cubic = std::array<double, 4>;
/// Whether `y` is that polynomial in `x`, to within the precision of its type.
bool is_polynomial(Value y, Value x, const Cubic& wanted);
bool is_close(double a, double b, Value precision);

/// `y * coefficient`, with no node for a coefficient of 1.
Outlet scaled(Builder& b, Outlet y, double coefficient);

}  // namespace tract::idioms
