#pragma once

#include <map>

#include "core/graph/graph.h"

namespace tract {

/// The distinct facts of a program that hold symbols. A plan binds each of them once, however many tensors have it.
class OpenFacts {
 public:
  static constexpr int kClosed = -1;

  /// Its position, or `kClosed` if it holds no symbol.
  int add(const Fact& fact);

  /// Equal for nodes whose ops, facts and `may_decide_shapes` constants are equal.
  std::string signature(const Graph& graph, const Node& node);

  /// Nothing if a shape comes out empty or too large, or a symbol is left.
  std::optional<Facts> bind(const Bindings& sizes) const;

 private:
  Facts facts_;
  std::map<std::string, int> by_text_;
};

bool holds_symbols(const Fact& fact);

/// Whether rules might look at a constant with this value.
bool may_decide_shapes(const Tensor& value);

}  // namespace tract
