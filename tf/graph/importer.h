#pragma once

#include <functional>
#include <map>
#include <unordered_map>

#include "core/model/node_builder.h"
#include "tf/graph/attrs.h"

namespace tract::tf {

struct Scope;

/// One TensorFlow node on its way into core ops.
/// An importer that throws leaves an opaque node, which gives the reason if it is ever run.
class Import : public NodeBuilder {
 public:
  Import(Scope& scope, Graph& graph, const pb::NodeDef& node, std::shared_ptr<const Origin> origin, Outlets inputs);

  Outlet input(size_t slot) const;
  /// Adds an op that takes the node's inputs and gives its outputs.
  Outlets add_as_is(OpPtr op) { return add_all(std::move(op), inputs); }
  /// Likewise, for an op of your own. Export writes the node back as it was, so the op needs no exporter.
  Outlets emit(OpPtr op);

  /// What all the nodes of a model share. See scope.h.
  Scope& scope;
  const pb::NodeDef& node;
  const Attrs attrs;
  const Outlets inputs;
};

/// Gives an outlet for each of the node's outputs.
using Importer = std::function<Outlets(Import&)>;

class Registry {
 public:
  static constexpr int kAnyInputs = -1;

  struct Entry {
    int inputs = kAnyInputs;
    Importer import;
    /// How many of the outputs are results, where the others are by-products such as batch statistics.
    size_t results = SIZE_MAX;
    /// What tract leaves out of this op, for the list of ops.
    std::string_view limits;
  };

  /// `op` must be a literal.
  Entry& add(std::string_view op, int inputs, Importer import);
  /// For a node that is one op, whatever its attributes. All such nodes share the op.
  Entry& add(std::string_view op, int inputs, OpPtr shared);

  const Entry* find(std::string_view op) const;
  std::map<std::string_view, Entry> entries() const;

 private:
  std::unordered_map<std::string_view, Entry> entries_{1024};
};

/// Every op that tract imports. Add ops of your own before loading a model.
Registry& registry();

}  // namespace tract::tf
