#include "core/runtime/open_facts.h"

#include <algorithm>

#include "core/base/error.h"

namespace tract {

bool holds_symbols(const Fact& fact) {
  const auto has_one = [](const std::optional<Dims>& dims) {
    return dims && std::ranges::any_of(*dims, &Dim::is_symbolic);
  };
  return has_one(fact.shape) || has_one(fact.elements) || (fact.content && holds_symbols(*fact.content));
}

bool may_decide_shapes(const Tensor& value) {
  constexpr int64_t kMaxElements = 256;
  return value && value.size() <= kMaxElements && (is_integer(value.type()) || value.type() == Type::Bool);
}

int OpenFacts::add(const Fact& fact) {
  if (!holds_symbols(fact)) return kClosed;
  std::string text = fact.to_string() + to_string(fact.elements.value_or(Dims()));
  // A long dim may be abbreviated in text.
  for (;; text += '\'') {
    const auto [place, is_new] = by_text_.try_emplace(text, int(facts_.size()));
    if (is_new) facts_.push_back(fact);
    if (facts_[place->second] == fact) return place->second;
  }
}

std::string OpenFacts::signature(const Graph& graph, const Node& node) {
  std::string text = node.op->name();
  for (const Attribute& attribute : node.op->attributes()) text += "," + attribute.value.text();
  const auto append = [&](const Fact& fact) {
    const int open = add(fact);
    text += ";" + (open == kClosed ? fact.to_string() : std::to_string(open));
    if (may_decide_shapes(fact.value)) text += values_text(fact.value, fact.value.size());
  };
  for (const Outlet input : node.inputs) append(graph.fact(input));
  for (const Output& output : node.outputs) append(output.fact);
  return text;
}

std::optional<Facts> OpenFacts::bind(const Bindings& sizes) const {
  const auto is_empty = [](const Dim& dim) { return dim.integer().value_or(1) <= 0; };
  Facts all;
  all.reserve(facts_.size());
  try {
    for (const Fact& fact : facts_) {
      const Fact& bound = all.emplace_back(fact.bind(sizes));
      if (holds_symbols(bound) || (bound.shape && std::ranges::any_of(*bound.shape, is_empty))) return std::nullopt;
    }
  } catch (const Error&) {
    return std::nullopt;
  }
  return all;
}

}  // namespace tract
