// Arithmetic on dims, which keeps them in canonical form.
#include "core/facts/polynomial.h"

#include <algorithm>
#include <compare>
#include <numeric>

#include "core/base/checked.h"

namespace tract {
namespace {

// An expression that outgrows this tells nobody anything, and becomes unknown.
constexpr int kMaxAtoms = 96;

std::strong_ordering compare(const Dim& a, const Dim& b);

std::strong_ordering compare_atoms(const Atom& a, const Atom& b) {
  if (a.kind != b.kind) return a.kind <=> b.kind;
  if (a.kind == Atom::Kind::Symbol) return a.symbol <=> b.symbol;
  const auto order = compare(a.left, b.left);
  return order != 0 ? order : compare(a.right, b.right);
}

std::strong_ordering compare_factors(const Monomial& a, const Monomial& b) {
  return std::lexicographical_compare_three_way(a.factors.begin(), a.factors.end(), b.factors.begin(), b.factors.end(),
                                                compare_atoms);
}

std::strong_ordering compare(const Dim& a, const Dim& b) {
  const Polynomial *p = a.expression(), *q = b.expression();
  if (!p || !q) return p || q ? bool(p) <=> bool(q) : a.integer() <=> b.integer();
  if (p == q) return std::strong_ordering::equal;
  if (p->constant != q->constant) return p->constant <=> q->constant;
  return std::lexicographical_compare_three_way(p->terms.begin(), p->terms.end(), q->terms.begin(), q->terms.end(),
                                                [](const Monomial& x, const Monomial& y) {
                                                  const auto order = compare_factors(x, y);
                                                  return order != 0 ? order : x.coefficient <=> y.coefficient;
                                                });
}

template <class T, class Compare>
auto place_of(std::vector<T>& sorted, const T& item, Compare compare_items) {
  return std::ranges::find_if(sorted, [&](const T& other) { return compare_items(other, item) >= 0; });
}

void add_term(Polynomial& sum, Monomial term) {
  if (term.factors.empty()) {
    sum.constant = checked_add(sum.constant, term.coefficient);
  } else if (const auto at = place_of(sum.terms, term, compare_factors);
             at != sum.terms.end() && compare_factors(*at, term) == 0) {
    at->coefficient = checked_add(at->coefficient, term.coefficient);
    if (at->coefficient == 0) sum.terms.erase(at);
  } else if (term.coefficient != 0) {
    sum.terms.insert(at, std::move(term));
  }
}

// With the constant as a last term that has no factors.
std::vector<Monomial> all_terms(const Dim& dim) {
  Polynomial polynomial = to_polynomial(dim);
  if (polynomial.constant != 0) polynomial.terms.push_back({polynomial.constant, {}});
  return std::move(polynomial.terms);
}

// Kept apart from the operators, whose usual operands are integers.
[[gnu::noinline]] Dim add_polynomials(const Dim& a, const Dim& b) {
  Polynomial sum = to_polynomial(a);
  for (Monomial& term : all_terms(b)) add_term(sum, std::move(term));
  return Dim(std::move(sum));
}

// a * (broadcast(a,b)/a) = broadcast(a,b)
void merge_stretches(std::vector<Atom>& factors) {
  for (size_t i = 0; i < factors.size(); ++i) {
    if (factors[i].kind != Atom::Kind::Stretch) continue;
    const Dim both = broadcast(factors[i].left, factors[i].right);
    const auto stretched = std::ranges::find(factors, factors[i].left, from_atom);
    if (stretched == factors.end() || !as_atom(both)) continue;
    *stretched = *as_atom(both);
    factors.erase(factors.begin() + ptrdiff_t(i));
    std::ranges::sort(factors, [](const Atom& a, const Atom& b) { return compare_atoms(a, b) < 0; });
    return merge_stretches(factors);
  }
}

[[gnu::noinline]] Dim multiply_polynomials(const Dim& a, const Dim& b) {
  Polynomial product;
  for (const Monomial& x : all_terms(a)) {
    for (Monomial& y : all_terms(b)) {
      y.coefficient = checked_mul(x.coefficient, y.coefficient);
      for (const Atom& atom : x.factors) y.factors.insert(place_of(y.factors, atom, compare_atoms), atom);
      merge_stretches(y.factors);
      add_term(product, std::move(y));
    }
    if (product.terms.size() > kMaxAtoms) return {};
  }
  return Dim(std::move(product));
}

Dim commutative_atom(Atom::Kind kind, const Dim& a, const Dim& b) {
  return compare(a, b) > 0 ? from_atom({kind, {}, a, b}) : from_atom({kind, {}, b, a});
}

// The atom that `dim` is, up to an added constant.
const Atom* lone_atom(const Dim& dim, Atom::Kind kind) {
  const Polynomial* p = dim.expression();
  if (!p || p->terms.size() != 1 || p->terms[0].coefficient != 1 || p->terms[0].factors.size() != 1) return nullptr;
  return p->terms[0].factors[0].kind == kind ? p->terms[0].factors.data() : nullptr;
}

Dim divide_by_integer(const Dim& a, int64_t divisor) {
  if (divisor < 0) return divide_by_integer(-a, checked_mul(divisor, -1));
  Polynomial whole, rest;
  for (const Monomial& term : all_terms(a)) {
    const int64_t quotient = floor_div(term.coefficient, divisor);
    add_term(whole, {quotient, term.factors});
    add_term(rest, {(term.coefficient % divisor + (term.coefficient % divisor < 0 ? divisor : 0)), term.factors});
  }
  if (rest.terms.empty()) return Dim(whole);
  // (g*x + c) / (g*d) = (x + c/g) / d
  int64_t common = divisor;
  for (const Monomial& term : rest.terms) common = std::gcd(common, term.coefficient);
  for (Monomial& term : rest.terms) term.coefficient /= common;
  rest.constant /= common;
  divisor /= common;
  const Dim dividend(rest);
  // (x/b + c) / d = (x + c*b) / (b*d)
  if (const Atom* inner = lone_atom(dividend, Atom::Kind::FloorDiv); inner && inner->right.integer()) {
    constexpr int64_t kLargest = int64_t{1} << 31;
    if (divisor < kLargest && *inner->right.integer() < kLargest) {
      return Dim(whole) + (inner->left + inner->right * rest.constant) / (inner->right * divisor);
    }
  }
  return Dim(whole) + from_atom({Atom::Kind::FloorDiv, {}, dividend, divisor});
}

std::optional<Monomial> divide_term(Monomial term, const Monomial& divisor) {
  if (divisor.coefficient != -1 && term.coefficient % divisor.coefficient != 0) return std::nullopt;
  term.coefficient = floor_div(term.coefficient, divisor.coefficient);
  for (const Atom& factor : divisor.factors) {
    const auto at = place_of(term.factors, factor, compare_atoms);
    if (at == term.factors.end() || compare_atoms(*at, factor) != 0) return std::nullopt;
    term.factors.erase(at);
  }
  return term;
}

Monomial leading_term(const Dim& dim) {
  return std::ranges::max(all_terms(dim), [](const Monomial& a, const Monomial& b) {
    return a.factors.size() != b.factors.size() ? a.factors.size() < b.factors.size() : compare_factors(a, b) > 0;
  });
}

// Long division. Unknown if it leaves a remainder.
Dim divide_exactly(Dim rest, const Dim& divisor) {
  const Monomial lead = leading_term(divisor);
  Dim quotient = 0;
  for (int step = 0; step < kMaxAtoms && rest.is_known(); ++step) {
    if (rest.integer() == 0) return quotient;
    const std::optional<Monomial> term = divide_term(leading_term(rest), lead);
    if (!term) break;
    Polynomial part;
    add_term(part, *term);
    quotient = quotient + Dim(part);
    rest = rest - Dim(part) * divisor;
  }
  return {};
}

// Unknown unless each term has the factor, or a broadcast of it.
Dim divide_each_term(const Dim& dividend, const Dim& factor) {
  Dim sum = 0;
  for (Monomial& term : all_terms(dividend)) {
    auto at = std::ranges::find(term.factors, factor, from_atom);
    const auto holds_factor = [&](const Atom& atom) { return broadcast_quotient(from_atom(atom), factor).has_value(); };
    if (at == term.factors.end()) at = std::ranges::find_if(term.factors, holds_factor);
    if (at == term.factors.end()) return {};
    const Dim quotient = *broadcast_quotient(from_atom(*at), factor);
    term.factors.erase(at);
    Polynomial rest;
    add_term(rest, std::move(term));
    sum = sum + Dim(std::move(rest)) * quotient;
  }
  return sum;
}

Dim divide_by_polynomial(const Dim& a, const Dim& b) {
  if (const Dim exact = divide_exactly(a, b); exact.is_known()) return exact;
  int64_t common = 0;
  for (const Dim* side : {&a, &b}) {
    for (const Monomial& term : all_terms(*side))
      common = std::gcd(common, term.coefficient == INT64_MIN ? 2 : term.coefficient);
  }
  if (common > 1) return (a / common) / (b / common);
  if (const Dim quotient = divide_each_term(a, b); quotient.is_known()) return quotient;
  for (const Atom& atom : b.expression()->terms[0].factors) {
    const Dim factor = from_atom(atom), top = divide_each_term(a, factor), bottom = divide_exactly(b, factor);
    if (top.is_known() && bottom.is_known()) return top / bottom;
  }
  return from_atom({Atom::Kind::FloorDiv, {}, a, b});
}

// Whether `a` is the min or max of `b` and something else.
bool absorbs(const Dim& a, const Dim& b, Atom::Kind kind) {
  const Atom* atom = lone_atom(a, kind);
  if (!atom || a.expression()->constant != 0) return false;
  return atom->left == b || atom->right == b || absorbs(atom->left, b, kind) || absorbs(atom->right, b, kind);
}

Dim extreme(Atom::Kind kind, const Dim& a, const Dim& b) {
  if (!a.is_known() || !b.is_known()) return {};
  const bool greatest = kind == Atom::Kind::Max;
  if (a.integer() && b.integer()) return (*a.integer() > *b.integer()) == greatest ? a : b;
  const Dim difference = a - b;
  if (difference.is_at_least(0)) return greatest ? a : b;
  if (difference.is_at_most(0)) return greatest ? b : a;
  if (absorbs(a, b, kind)) return a;
  if (absorbs(b, a, kind)) return b;
  // max(max(x, c) + k, d) = max(x + k, max(c + k, d)), which keeps a chain of slices short.
  if (const Atom* inner = lone_atom(a, kind); inner && inner->right.integer() && b.integer()) {
    const int64_t shift = a.expression()->constant;
    return extreme(kind, inner->left + shift, extreme(kind, inner->right + shift, b));
  }
  return a.integer() ? extreme(kind, b, a) : commutative_atom(kind, a, b);
}

}  // namespace

Polynomial to_polynomial(const Dim& dim) { return dim.expression() ? *dim.expression() : Polynomial{*dim.integer()}; }

Dim from_atom(Atom atom) { return Dim(Polynomial{0, {{1, {std::move(atom)}}}}); }

const Atom* as_atom(const Dim& dim) {
  const Polynomial* sum = dim.expression();
  return sum && sum->constant == 0 ? lone_atom(dim, sum->terms[0].factors[0].kind) : nullptr;
}

std::strong_ordering compare_forms(const Dim& a, const Dim& b) { return compare(a, b); }

Dim::Dim(Polynomial polynomial) {
  polynomial.size = 0;
  const auto size_of = [](const Dim& dim) { return dim.expression() ? dim.expression()->size : 0; };
  for (const Monomial& term : polynomial.terms) {
    for (const Atom& atom : term.factors) polynomial.size += 1 + size_of(atom.left) + size_of(atom.right);
  }
  if (polynomial.size > kMaxAtoms) return;
  known_ = true;
  if (polynomial.terms.empty()) {
    value_ = polynomial.constant;
  } else {
    expression_ = std::make_shared<const Polynomial>(std::move(polynomial));
  }
}

Dim Dim::symbol(std::string name) { return from_atom({Atom::Kind::Symbol, std::move(name)}); }

bool Dim::has_form_of(const Dim& other) const { return compare(*this, other) == 0; }

Dim operator+(const Dim& a, const Dim& b) {
  if (!a.is_known() || !b.is_known()) return {};
  if (a.integer() && b.integer()) return checked_add(*a.integer(), *b.integer());
  if (a.integer() == 0 || b.integer() == 0) return a.integer() == 0 ? b : a;
  return add_polynomials(a, b);
}

Dim operator-(const Dim& a) { return a * -1; }

Dim operator-(const Dim& a, const Dim& b) {
  if (a.integer() && b.integer()) return checked_add(*a.integer(), checked_mul(*b.integer(), -1));
  return same_size(a, b) ? 0 : a + -b;
}

Dim operator*(const Dim& a, const Dim& b) {
  if (a.integer() == 0 || b.integer() == 0) return 0;
  if (!a.is_known() || !b.is_known()) return {};
  if (a.integer() && b.integer()) return checked_mul(*a.integer(), *b.integer());
  if (a.integer() == 1 || b.integer() == 1) return a.integer() == 1 ? b : a;
  return multiply_polynomials(a, b);
}

Dim operator/(const Dim& a, const Dim& b) {
  if (!a.is_known() || !b.is_known()) return {};
  if (a.integer() && b.integer()) return floor_div(*a.integer(), *b.integer());
  if (b.integer()) return b.integer() == 1 ? a : divide_by_integer(a, *b.integer());
  return divide_by_polynomial(a, b);
}

Dim operator%(const Dim& a, const Dim& b) { return a - a / b * b; }

Dim ceil_div(const Dim& a, const Dim& b) { return b.is_at_least(1) ? (a + (b - 1)) / b : -(-a / b); }

Dim min(const Dim& a, const Dim& b) { return extreme(Atom::Kind::Min, a, b); }

Dim max(const Dim& a, const Dim& b) { return extreme(Atom::Kind::Max, a, b); }

Dim combine(Atom::Kind kind, const Dim& left, const Dim& right) {
  switch (kind) {
    case Atom::Kind::Min: return min(left, right);
    case Atom::Kind::Max: return max(left, right);
    case Atom::Kind::Broadcast: return broadcast(left, right);
    case Atom::Kind::Stretch: return stretch(left, right);
    // The -1 of a Reshape is a quotient, but beside a size of 0 it is no error: its rules must work it out anew.
    default: return right == 0 ? Dim() : left / right;
  }
}

}  // namespace tract
