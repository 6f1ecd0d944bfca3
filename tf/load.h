#pragma once

#include "core/passes/pass.h"
#include "tf/import_graph.h"

namespace tract::tf {

struct LoadOptions {
  /// Tensors to cut the graph at. The Placeholders that the outputs need are inputs anyway, and come after these.
  std::vector<std::string> inputs;
  /// By default, the signature's outputs, or the nodes that nothing reads.
  std::vector<std::string> outputs;
  /// Names for which the caller has values. A PlaceholderWithDefault among them becomes an input.
  std::vector<std::string> offered;
  /// Whether a PlaceholderWithDefault that is no input stays one that could be, for a graph that is to be written out.
  bool keep_optional_inputs = false;
};

/// A model in core ops, with facts that are still partial.
struct Model : ImportedGraph {
  struct Input {
    TensorId id;
    /// Whether the file declares its fact. Otherwise the fact is what the nodes that were cut away would give.
    bool is_declared;
  };

  std::shared_ptr<const ModelFile> file;
  /// One per input of the graph.
  std::vector<Input> inputs;
  VerbatimNodes verbatim;
};

/// Cuts, prunes and imports. A name that the model does not have is a UsageError.
Model load(std::shared_ptr<const ModelFile> file, const LoadOptions& options = {});

/// Normalisation, then TensorFlow's own idioms, then code generation.
Pipeline pipeline();

}  // namespace tract::tf
