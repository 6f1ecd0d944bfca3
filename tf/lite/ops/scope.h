#pragma once

#include <map>

#include "core/ops/state/variable.h"
#include "tf/lite/file/subgraph.h"

namespace tract::lite {

/// What all the subgraphs of one import share.
struct Scope {
  /// Goes before the names of a body's nodes.
  std::string prefix;
  /// Those that are being imported, outermost first.
  Ints open_subgraphs;
  /// How many nodes have been imported into bodies so far.
  size_t nested_nodes = 0;
  /// Resource variables and tables, by `resource_name`. Filled when the first is needed.
  std::map<std::string, std::shared_ptr<ops::Variable>> resources;
  /// The handles of variable tensors, by their subgraph and their index in it.
  std::map<std::pair<int64_t, int64_t>, Tensor> variable_tensors;
};

}  // namespace tract::lite
