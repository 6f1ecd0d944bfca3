// The range of a symbolic dim, over all sizes of its symbols.
#include <algorithm>
#include <cmath>
#include <limits>

#include "core/facts/polynomial.h"

namespace tract {
namespace {

// Wide enough to hold any 64-bit integer exactly.
using Real = long double;
constexpr Real kInfinity = std::numeric_limits<Real>::infinity();

struct Interval {
  Real low = -kInfinity, high = kInfinity;
};

Interval operator*(Interval a, Interval b) {
  const auto times = [](Real x, Real y) { return x == 0 || y == 0 ? 0 : x * y; };
  const auto [low, high] =
      std::minmax({times(a.low, b.low), times(a.low, b.high), times(a.high, b.low), times(a.high, b.high)});
  return {low, high};
}

Interval bounds(const Dim& dim);

Interval bounds(const Atom& atom) {
  if (atom.kind == Atom::Kind::Symbol) return {0, kInfinity};
  const Interval a = bounds(atom.left), b = bounds(atom.right);
  switch (atom.kind) {
    case Atom::Kind::Min: return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Atom::Kind::Max: return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case Atom::Kind::Broadcast: return {std::max<Real>(std::min(a.low, b.low), 0), std::max(a.high, b.high)};
    case Atom::Kind::Stretch: return {std::clamp<Real>(b.low, 0, 1), std::max<Real>(b.high, 1)};
    default:
      if (b.low == b.high && b.low > 0) return {std::floor(a.low / b.low), std::floor(a.high / b.low)};
      return a.low >= 0 && b.low >= 0 ? Interval{0, a.high} : Interval{};
  }
}

Interval termwise_bounds(const Polynomial& p) {
  Interval sum{Real(p.constant), Real(p.constant)};
  for (const Monomial& term : p.terms) {
    Interval range{Real(term.coefficient), Real(term.coefficient)};
    for (const Atom& atom : term.factors) range = range * bounds(atom);
    sum = {sum.low + range.low, sum.high + range.high};
  }
  return sum;
}

// Terms may cancel through a quotient, as in S - 2*(S/2). Writing x/d as (x - r)/d, with r in [0, d), shows it.
Interval bounds_without_quotient(const Polynomial& p) {
  constexpr int64_t kSmall = 1 << 16;
  const auto is_small = [](const Monomial& term) { return term.coefficient > -kSmall && term.coefficient < kSmall; };
  if (p.terms.size() < 2 || p.size > 16 || !std::ranges::all_of(p.terms, is_small) || !is_small({p.constant}))
    return {};
  for (size_t i = 0; i < p.terms.size(); ++i) {
    const Atom& atom = p.terms[i].factors[0];
    const std::optional<int64_t> divisor = atom.right.integer();
    if (p.terms[i].factors.size() > 1 || atom.kind != Atom::Kind::FloorDiv || !divisor || *divisor > kSmall) continue;
    Polynomial others = p;
    others.terms.erase(others.terms.begin() + ptrdiff_t(i));
    const int64_t weight = p.terms[i].coefficient;
    const Interval scaled = bounds(Dim(others) * *divisor + atom.left * weight);
    const Interval slack = Interval{0, Real(*divisor - 1)} * Interval{Real(-weight), Real(-weight)};
    return {std::ceil((scaled.low + slack.low) / *divisor), std::floor((scaled.high + slack.high) / *divisor)};
  }
  return {};
}

Interval bounds(const Dim& dim) {
  if (const auto value = dim.integer()) return {Real(*value), Real(*value)};
  if (!dim.is_known()) return {};
  const Interval a = termwise_bounds(*dim.expression()), b = bounds_without_quotient(*dim.expression());
  return {std::max(a.low, b.low), std::min(a.high, b.high)};
}

}  // namespace

bool Dim::is_at_least(int64_t bound) const { return integer() ? value_ >= bound : bounds(*this).low >= Real(bound); }

bool Dim::is_at_most(int64_t bound) const { return integer() ? value_ <= bound : bounds(*this).high <= Real(bound); }

bool always_differ(const Dim& a, const Dim& b) {
  if (a.integer() && b.integer()) return a.integer() != b.integer();
  const Dim difference = a - b;
  return difference.is_at_least(1) || difference.is_at_most(-1);
}

}  // namespace tract
