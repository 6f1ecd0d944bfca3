#pragma once

#include <unordered_map>

#include "core/model/cut.h"
#include "onnx/files/dependencies.h"
#include "onnx/files/graph_nodes.h"
#include "onnx/files/stored_model.h"
#include "onnx/import/import.h"

namespace tract::onnx {

ImportedGraph import_graph(const std::shared_ptr<const StoredModel>& model, const GraphNodes& nodes, const Cut& cut);

/// Imports the nodes of one scope of names: the main graph, a body, or a call of a function.
class GraphImport {
 public:
  /// The version of each domain.
  using Opsets = std::map<std::string_view, int64_t>;

  /// What a scope takes over from those around it.
  struct Context {
    std::shared_ptr<const StoredModel> model;
    Opsets opsets;
    /// Of the whole import, to bound functions that call each other many times over.
    size_t* node_count;
    /// In a function: the attributes of its call.
    const Attrs* caller = nullptr;
    int depth = 0;
  };

  GraphImport(Context context, InferringBuilder& builder);

  void define(std::string_view name, Term value) { tensors_.insert_or_assign(name, value); }
  /// Defines the node's outputs. One that tract cannot run becomes an `Opaque` op.
  Outlets import_node(const pb::NodeProto& node, const std::shared_ptr<const Origin>& origin);

  // For the node that is being imported. See `Import`.
  Terms captured() const;
  Terms import_body(const pb::GraphProto& graph, Body& body, const Terms& arguments) const;

 private:
  Term tensor(std::string_view name) const;
  void define_outputs(const pb::NodeProto& node, const Outlets& outputs);
  /// Nothing if tract lacks the op.
  std::optional<Outlets> translate(const pb::NodeProto& node, const std::shared_ptr<const Origin>& origin);
  Outlets inline_call(const pb::FunctionProto& function, const pb::NodeProto& call, Operation operation,
                      const OptionalTerms& inputs) const;
  Outlets import_or_defer(const Registry::Entry& entry, const Operation& operation, const OptionalTerms& inputs);

  Context context_;
  InferringBuilder& builder_;
  /// A function's input that its call leaves out has no value.
  std::unordered_map<std::string_view, std::optional<Term>> tensors_;
  const pb::NodeProto* current_ = nullptr;
};

}  // namespace tract::onnx
