#include "core/facts/dim.h"

#include <algorithm>

#include "core/base/checked.h"
#include "core/base/function_ref.h"
#include "core/facts/polynomial.h"

template class std::vector<tract::Dim>;

namespace tract {
namespace {

Dim map_symbols(const Dim& dim, FunctionRef<Dim(const std::string&)> value_of) {
  if (!dim.is_symbolic()) return dim;
  const auto map_atom = [&](const Atom& atom) {
    if (atom.kind == Atom::Kind::Symbol) return value_of(atom.symbol);
    return combine(atom.kind, map_symbols(atom.left, value_of), map_symbols(atom.right, value_of));
  };
  Dim sum = dim.expression()->constant;
  for (const Monomial& term : dim.expression()->terms) {
    Dim product = term.coefficient;
    for (const Atom& atom : term.factors) product = product * map_atom(atom);
    sum = sum + product;
  }
  return sum;
}

void collect_symbols(const Dim& dim, std::vector<std::string>& names) {
  if (!dim.is_symbolic()) return;
  for (const Monomial& term : dim.expression()->terms) {
    for (const Atom& atom : term.factors) {
      if (atom.kind == Atom::Kind::Symbol && !std::ranges::count(names, atom.symbol)) names.push_back(atom.symbol);
      collect_symbols(atom.left, names);
      collect_symbols(atom.right, names);
    }
  }
}

}  // namespace

std::vector<std::string> Dim::symbols() const {
  std::vector<std::string> names;
  collect_symbols(*this, names);
  return names;
}

Dim Dim::substitute(const std::string& symbol, const Dim& by) const {
  return map_symbols(*this, [&](const std::string& name) { return name == symbol ? by : Dim::symbol(name); });
}

Dim Dim::bind(const Bindings& bindings) const {
  return map_symbols(*this, [&](const std::string& name) {
    const auto found = bindings.find(name);
    return found == bindings.end() ? symbol(name) : Dim(found->second);
  });
}

Dims to_dims(std::span<const int64_t> ints) { return {ints.begin(), ints.end()}; }

std::optional<std::vector<int64_t>> to_ints(std::span<const Dim> dims) {
  std::vector<int64_t> ints;
  ints.reserve(dims.size());
  for (const Dim& dim : dims) {
    if (!dim.integer()) return std::nullopt;
    ints.push_back(*dim.integer());
  }
  return ints;
}

bool same_sizes(std::span<const Dim> a, std::span<const Dim> b) { return std::ranges::equal(a, b, same_size); }

Dim product(std::span<const Dim> dims) {
  int64_t count = 1;
  for (; !dims.empty() && dims[0].integer(); dims = dims.subspan(1)) count = checked_mul(count, *dims[0].integer());
  Dim result = count;
  for (const Dim& dim : dims) result = result * dim;
  return result;
}

}  // namespace tract
