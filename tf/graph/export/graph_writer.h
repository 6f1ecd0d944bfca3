#pragma once

#include "tf/graph/export/encode.h"
#include "tf/graph/export/sizes.h"
#include "tf/graph/scope.h"

namespace tract::tf {

/// Raises core graphs into one list of nodes.
class GraphWriter : public Writer {
 public:
  GraphWriter(const ModelFile& file, const VerbatimNodes& verbatim, Encoder& encoder)
      : file_(file),
        graph_file_(dynamic_cast<const GraphFile*>(&file)),
        verbatim_(verbatim),
        encoder_(encoder),
        sizes_(*this) {}

  Wires add_all(std::string_view op, Wires inputs, AttrList attrs = {}) override;
  Wire constant(Tensor value) override;
  void use_as_constant(Tensor value, Wire wire) override { passed_constants_.emplace_back(std::move(value), wire); }
  DataType data_type(Wire wire) const override { return nodes.type(wire); }
  Wires write(const Graph& body, const Wires& inputs) override;
  WrittenFunction function(const std::string& key, const DataTypes& arguments,
                           FunctionRef<Wires(Writer&, const Wires&)> fill) override;

  NodeList nodes;
  /// The nodes of the last effect, which wait for all earlier ones.
  std::vector<uint32_t> effects;

 private:
  Wires write_node(const Graph& graph, const Node& node, Wires inputs);
  Wires write_back(const Node& node, const pb::NodeDef& def, Wires inputs);
  void name_nodes(const Node& node, const Wires& outputs, uint32_t first);
  void keep_in_sequence(Purity purity, uint32_t first);

  const ModelFile& file_;
  /// Null for a model of another format. It tells the types that follow an unknown op.
  const GraphFile* graph_file_;
  const VerbatimNodes& verbatim_;
  Encoder& encoder_;
  Sizes sizes_;
  std::vector<std::pair<Tensor, Wire>> passed_constants_;
  /// The user's node behind the one that is being written.
  const pb::NodeDef* original_ = nullptr;
  /// The impure nodes since the last effect.
  std::vector<uint32_t> varying_;
  bool is_stateful_ = false;
};

}  // namespace tract::tf
