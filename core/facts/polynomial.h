#pragma once

#include "core/facts/dim.h"

namespace tract {

/// A factor that a polynomial cannot take apart.
struct Atom {
  enum class Kind { Symbol, FloorDiv, Min, Max, Broadcast };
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

}  // namespace tract
