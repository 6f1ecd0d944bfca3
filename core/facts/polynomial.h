#pragma once

#include <compare>

#include "core/facts/dim.h"

namespace tract {

/// A factor that a polynomial cannot take apart.
struct Atom {
  enum class Kind { Symbol, FloorDiv, Min, Max, Broadcast, Stretch };
  Kind kind = Kind::Symbol;
  std::string symbol;
  Dim left, right;
};

struct Monomial {
  int64_t coefficient = 0;
  /// Sorted, and never empty.
  std::vector<Atom> factors;
};

struct Polynomial {
  int64_t constant = 0;
  /// Sorted by their factors, with no coefficient of zero.
  std::vector<Monomial> terms;
  /// The number of atoms, nested ones included. Dim's constructor counts them.
  int size = 0;
};

/// Of a known dim.
Polynomial to_polynomial(const Dim& dim);

Dim from_atom(Atom atom);
/// Null unless the dim is one atom and no more.
const Atom* as_atom(const Dim& dim);
/// What an atom of this kind, which is not `Symbol`, makes of two dims.
Dim combine(Atom::Kind kind, const Dim& left, const Dim& right);
/// An order of canonical forms, which says nothing of their values.
std::strong_ordering compare_forms(const Dim& a, const Dim& b);
struct ByForm {
  bool operator()(const Dim& a, const Dim& b) const { return compare_forms(a, b) < 0; }
};

/// The sizes that `size` is the broadcast of, or else itself.
Dims broadcast_operands(const Dim& size);
/// broadcast(size, other) / size: `other` if `size` is 1, and otherwise 1. Unlike a floor division it is exact, and is
/// defined for a size of 0.
Dim stretch(const Dim& size, const Dim& other);
/// `whole / part`, if `whole` is the broadcast of `part` and other sizes, or `part` is its stretch.
std::optional<Dim> broadcast_quotient(const Dim& whole, const Dim& part);

}  // namespace tract
