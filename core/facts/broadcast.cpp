// The size that sizes broadcast to. Every identity here holds wherever they do broadcast, and none equates two symbols.
#include <algorithm>
#include <numeric>

#include "core/facts/polynomial.h"

namespace tract {
namespace {

// Such as S+2, or 6*N.
bool is_never_one(const Dim& size) {
  if (!size.is_symbolic()) return size != 1;
  int64_t step = 0;
  for (const Monomial& term : size.expression()->terms)
    step = std::gcd(step, term.coefficient == INT64_MIN ? 2 : term.coefficient);
  return size.is_at_least(2) || (step > 1 && (size.expression()->constant % step - 1) % step != 0);
}

// The size is 1 if and only if all of these are.
void add_parts(Dims& parts, const Dim& size) {
  const Polynomial& sum = *size.expression();
  const std::vector<Atom>& factors = sum.terms[0].factors;
  const auto is_size = [](const Atom& factor) { return from_atom(factor).is_at_least(0); };
  const bool is_product = sum.constant == 0 && sum.terms.size() == 1 && sum.terms[0].coefficient == 1;
  if (is_product && factors.size() > 1 && std::ranges::all_of(factors, is_size)) {
    for (const Atom& factor : factors) add_parts(parts, from_atom(factor));
  } else if (const Dims operands = broadcast_operands(size); operands.size() > 1) {
    for (const Dim& operand : operands) add_parts(parts, operand);
  } else {
    parts.push_back(size);
  }
}

// A size that is not 1 is the result. So one that is 1 whenever all the others are adds nothing to them.
bool is_absorbed(const Dims& sizes, size_t candidate) {
  Dims own, others;
  for (size_t i = 0; i < sizes.size(); ++i) add_parts(i == candidate ? own : others, sizes[i]);
  return std::ranges::all_of(own, [&](const Dim& part) { return std::ranges::count(others, part) > 0; });
}

bool is_simpler(const Dim& a, const Dim& b) {
  const int left = a.expression()->size, right = b.expression()->size;
  return left != right ? left < right : compare_forms(a, b) > 0;
}

Dim broadcast_all(Dims sizes) {
  std::ranges::sort(sizes, is_simpler);
  if (const auto decider = std::ranges::find_if(sizes, is_never_one); decider != sizes.end()) return *decider;
  for (size_t i = sizes.size(); i-- > 0;) {
    if (is_absorbed(sizes, i)) sizes.erase(sizes.begin() + ptrdiff_t(i));
  }
  Dim result = sizes[0];
  for (size_t i = 1; i < sizes.size() && result.is_known(); ++i)
    result = from_atom({Atom::Kind::Broadcast, {}, result, sizes[i]});
  return result;
}

}  // namespace

Dims broadcast_operands(const Dim& size) {
  const Atom* atom = as_atom(size);
  if (!atom || atom->kind != Atom::Kind::Broadcast) return {size};
  Dims operands = broadcast_operands(atom->left);
  operands.push_back(atom->right);
  return operands;
}

Dim broadcast(const Dim& a, const Dim& b) {
  if (a.integer()) return a.integer() == 1 ? b : a;
  if (b.integer()) return b.integer() == 1 ? a : b;
  if (!a.is_known() || !b.is_known()) return {};
  if (a == b) return a;
  Dims sizes = broadcast_operands(a);
  for (const Dim& size : broadcast_operands(b)) sizes.push_back(size);
  return broadcast_all(std::move(sizes));
}

Dim stretch(const Dim& size, const Dim& other) {
  if (size == 1) return other;
  if (!size.is_known()) return {};
  const Dim both = broadcast(size, other);
  if (is_never_one(size) || both == size) return 1;
  return both.is_known() ? from_atom({Atom::Kind::Stretch, {}, size, other}) : Dim();
}

std::optional<Dim> broadcast_quotient(const Dim& whole, const Dim& part) {
  const Atom* factor = as_atom(part);
  if (factor && factor->kind == Atom::Kind::Stretch && broadcast(factor->left, factor->right) == whole)
    return factor->left;
  Dims others = broadcast_operands(whole);
  for (const Dim& operand : broadcast_operands(part)) {
    if (std::erase(others, operand) == 0) return std::nullopt;
  }
  return others.empty() ? Dim(1) : stretch(part, broadcast_all(std::move(others)));
}

}  // namespace tract
