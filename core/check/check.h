#pragma once

#include "core/check/agreement.h"
#include "core/check/comparison.h"
#include "core/facts/fact.h"
#include "core/model/file_graph.h"

namespace tract {

struct LoopIteration {
  std::string loop;
  /// From 0.
  int64_t iteration;
};

/// A `Comparison`, with the name of the model's tensor that it is about.
struct Check : Comparison {
  /// Over several runs, it starts with "turn_N/".
  std::string name;
  TensorId id;
  Fact fact;
  std::string op;
  /// For a value in a loop, outermost first.
  std::vector<LoopIteration> iterations;
  /// For an output.
  Agreement agreement;

  /// "iteration 2 of 'outer', iteration 0 of 'inner'".
  std::string describe_iterations() const;
};

}  // namespace tract
