#pragma once

#include <unordered_map>

#include "core/graph/op.h"
#include "tf/graph/graph_file.h"

namespace tract::tf {

class Resources;

/// The node behind an unknown or a custom op, which export writes back as it was.
struct Verbatim {
  /// Keeps the op alive, so that no other op gets its address.
  OpPtr op;
  const pb::NodeDef* node;
};
using VerbatimNodes = std::unordered_map<const Op*, Verbatim>;

/// A function that has been imported as a body.
struct SharedBody {
  std::shared_ptr<const Graph> graph;
  /// How deep bodies nest, this one included.
  size_t depth = 1;
};

/// What all the imports of one model share.
struct Scope {
  const GraphFile& file;
  VerbatimNodes& verbatim;
  /// See `Cut`.
  bool keep_optional_inputs = false;
  Resources* resources = nullptr;
  bool labels_bodies = false;
  /// While bodies are labelled: the node that is being imported, if the file's index numbers it.
  std::optional<uint32_t> importing;
  struct OpenFunction {
    std::string name;
    /// Of the deepest function in it so far.
    size_t inner_depth = 0;
  };
  /// Those whose bodies are being imported, outermost first.
  std::vector<OpenFunction> open_functions;
  /// How many nodes have been imported into bodies so far.
  size_t nested_nodes = 0;
  /// By the function's name.
  std::unordered_map<std::string, SharedBody> shared_bodies;
};

}  // namespace tract::tf
