#pragma once

#include "core/check/comparison.h"
#include "core/facts/fact.h"
#include "core/model/file_graph.h"

namespace tract {

/// A `Comparison`, with the name of the model's tensor that it is about.
struct Check : Comparison {
  /// Over several runs, it starts with "turn_N/".
  std::string name;
  TensorId id;
  Fact fact;
  std::string op;
};

}  // namespace tract
