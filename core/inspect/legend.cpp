#include "core/inspect/legend.h"

#include <algorithm>
#include <set>

#include "core/facts/polynomial.h"
#include "core/inspect/listing.h"
#include "core/model/likely_inputs.h"
#include "core/ops/state/variable.h"

namespace tract {
namespace {

std::vector<Atom> atoms_of(const Dim& dim) {
  std::vector<Atom> atoms;
  if (!dim.is_symbolic()) return atoms;
  for (const Monomial& term : dim.expression()->terms)
    atoms.insert(atoms.end(), term.factors.begin(), term.factors.end());
  return atoms;
}

}  // namespace

struct Legend::Index {
  std::map<Dim, Dim, ByForm> symbols;
  std::set<Dim, ByForm> seen;
  std::vector<std::string> taken;
  int last_number = 0;
};

Legend::Legend(const Listing& listing) : index_(std::make_unique<Index>()) {
  index_->taken = input_symbols(*listing.graph);
  if (index_->taken.empty()) return;
  for_each_row(listing, [&](const Listing& owner, const Listing::Row& row) {
    for (const Outlet output : row.outputs) add(owner.fact(output));
  });
}

Legend::~Legend() = default;

void Legend::add(const Fact& fact) {
  if (fact.content) add(*fact.content);
  for (const std::optional<Dims>* dims : {&fact.shape, &fact.elements}) {
    for (size_t i = 0; *dims && i < (*dims)->size(); ++i) add((**dims)[i]);
  }
}

void Legend::add(const Dim& dim) {
  if (!dim.is_symbolic() || !index_->seen.insert(dim).second) return;
  add_broadcasts(dim);
  const auto is_long = [&] { return shown(dim).to_string().size() > kLongestDim; };
  // A part is likely to come again in other dims.
  for (const Atom& atom : atoms_of(dim)) {
    if (atom.kind != Atom::Kind::Symbol && is_long()) name(from_atom(atom));
  }
  if (is_long()) name(dim);
}

void Legend::add_broadcasts(const Dim& dim) {
  for (const Atom& atom : atoms_of(dim)) {
    add_broadcasts(atom.left);
    add_broadcasts(atom.right);
    if (atom.kind == Atom::Kind::Stretch) add_broadcasts(broadcast(atom.left, atom.right));
    if (atom.kind == Atom::Kind::Stretch || atom.kind == Atom::Kind::Broadcast) name(from_atom(atom));
  }
}

void Legend::name(const Dim& dim) {
  if (index_->symbols.contains(dim)) return;
  std::string symbol;
  do {
    symbol = fmt::format("D{}", ++index_->last_number);
  } while (std::ranges::count(index_->taken, symbol) > 0);
  entries_.push_back({symbol, spelt_out(dim)});
  index_->symbols.emplace(dim, Dim::symbol(symbol));
}

// With its parts as they are shown.
Dim Legend::spelt_out(const Dim& dim) const {
  if (const Atom* atom = as_atom(dim)) {
    if (atom->kind == Atom::Kind::Symbol) return dim;
    if (atom->kind != Atom::Kind::Stretch) return from_atom({atom->kind, {}, shown(atom->left), shown(atom->right)});
    return from_atom({Atom::Kind::FloorDiv, {}, shown(broadcast(atom->left, atom->right)), shown(atom->left)});
  }
  Dim sum = dim.expression()->constant;
  for (const Monomial& term : dim.expression()->terms) {
    Dim product = term.coefficient;
    for (const Atom& atom : term.factors) product = product * shown(from_atom(atom));
    sum = sum + product;
  }
  return sum;
}

Dim Legend::shown(const Dim& dim) const {
  if (entries_.empty() || !dim.is_symbolic()) return dim;
  const auto named = index_->symbols.find(dim);
  return named == index_->symbols.end() ? spelt_out(dim) : named->second;
}

Fact Legend::shown(const Fact& fact) const {
  if (const ops::Variable* variable = ops::Variable::behind(fact)) {
    const bool is_declared = is_resolved(variable->fact) || !variable->initial || variable->is_assigned;
    return is_declared ? Fact(variable->fact.type, variable->fact.shape) : Fact::like(variable->initial);
  }
  return abbreviated(fact);
}

Fact Legend::abbreviated(Fact fact) const {
  if (entries_.empty()) return fact;
  if (fact.content) fact.content = std::make_shared<const Fact>(abbreviated(*fact.content));
  for (std::optional<Dims>* dims : {&fact.shape, &fact.elements}) {
    for (size_t i = 0; *dims && i < (*dims)->size(); ++i) (**dims)[i] = shown((**dims)[i]);
  }
  return fact;
}

}  // namespace tract
