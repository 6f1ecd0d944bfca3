#pragma once

#include <unordered_map>

#include "core/graph/op.h"
#include "tf/model_file.h"

namespace tract::tf {

class Resources;

/// The nodes that ops stand for just as they are, by op.
struct Verbatim {
  /// Keeps the key from being used again.
  OpPtr op;
  const pb::NodeDef* node;
};
using VerbatimNodes = std::unordered_map<const Op*, Verbatim>;

/// What all the imports of one model share.
struct Scope {
  const ModelFile& file;
  VerbatimNodes& verbatim;
  /// See `LoadOptions`.
  bool keep_optional_inputs = false;
  Resources* resources = nullptr;
  /// The functions whose bodies are being imported, and how many nodes all bodies have had.
  std::vector<std::string> open_functions;
  size_t nested_nodes = 0;
};

}  // namespace tract::tf
