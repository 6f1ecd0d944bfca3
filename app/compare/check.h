#pragma once

#include "core/check/comparison.h"
#include "core/facts/fact.h"
#include "tf/graph_index.h"

namespace tract::app {

/// The comparison of one of the user's tensors.
struct Check : Comparison {
  /// Over several runs, a turn key.
  std::string name;
  tf::TensorId id;
  Fact fact;
  std::string op;
};

}  // namespace tract::app
