#include "core/model/equal_dims.h"

#include <algorithm>
#include <set>

#include "core/facts/polynomial.h"

namespace tract {

EqualDims::EqualDims(const Graph& graph, const Bindings& given) : given_(given) {
  for (const Fact& input : graph.input_facts()) {
    for (int axis = 0; axis < input.rank().value_or(0); ++axis) {
      for (const std::string& symbol : input.dim(axis).symbols()) axes_.emplace(symbol, axis);
    }
  }
  if (axes_.size() < 2) return;
  std::set<Dim, ByForm> seen;
  for (const NodeId id : graph.order()) {
    for (const Output& output : graph.node(id).outputs) {
      for (int axis = 0; axis < output.fact.rank().value_or(0); ++axis) {
        if (const Dim dim = output.fact.dim(axis); dim.is_symbolic() && seen.insert(dim).second) add_from(dim);
      }
    }
  }
}

void EqualDims::add_from(const Dim& dim) {
  if (!dim.is_symbolic()) return;
  for (const Monomial& term : dim.expression()->terms) {
    for (const Atom& atom : term.factors) {
      add_from(atom.left);
      add_from(atom.right);
      if (atom.kind == Atom::Kind::Broadcast || atom.kind == Atom::Kind::Stretch) {
        if (!equate(atom.left, atom.right)) equate(atom.right, atom.left);
      } else if (atom.kind == Atom::Kind::FloorDiv && atom.right.symbols().size() == 1) {
        // One input is reshaped by the batch of another.
        const std::string divisor = atom.right.symbols()[0];
        for (const std::string& symbol : atom.left.symbols()) {
          if (symbol == divisor || axes_[symbol] != axes_[divisor]) continue;
          const Dim a = Dim::symbol(symbol), b = Dim::symbol(divisor);
          if (!equate(a, b)) equate(b, a);
        }
      }
    }
  }
}

bool EqualDims::equate(const Dim& symbol, const Dim& other) {
  const Dim old = merged(symbol), by = merged(other);
  const Atom* atom = as_atom(old);
  if (!atom || atom->kind != Atom::Kind::Symbol || !by.is_at_least(0) || std::ranges::count(by.symbols(), atom->symbol))
    return false;
  replacements_.emplace_back(atom->symbol, by);
  return true;
}

Dim EqualDims::merged(Dim dim) const {
  dim = dim.bind(given_);
  for (const auto& [symbol, by] : replacements_) dim = dim.substitute(symbol, by);
  return dim;
}

Fact EqualDims::merged(Fact fact) const {
  for (int axis = 0; axis < fact.rank().value_or(0); ++axis) (*fact.shape)[axis] = merged(fact.dim(axis));
  return fact;
}

}  // namespace tract
