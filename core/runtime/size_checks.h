#pragma once

#include "core/graph/graph.h"
#include "core/runtime/open_facts.h"

namespace tract {

/// Rules let a symbolic dim pass wherever some size of it would. These checks run them again on real sizes, so that
/// fusing a node away does not take its errors with it. Nodes with equal ops and facts share a check.
class SizeChecks {
 public:
  SizeChecks() = default;
  /// Of the graph before it is lowered.
  SizeChecks(const Graph& graph, OpenFacts& open_facts);

  /// Whether every op takes its bound inputs, and gives what its facts said. Only those that `changed` are tried.
  bool hold(const Facts& bound, const std::vector<bool>& changed) const;

 private:
  struct Operand {
    int open = OpenFacts::kClosed;
    Fact closed;
  };
  struct Check {
    OpPtr op;
    std::vector<Operand> in, out;
  };
  static bool passes(const Check& check, const Facts& bound);

  std::vector<Check> checks_;
};

}  // namespace tract
