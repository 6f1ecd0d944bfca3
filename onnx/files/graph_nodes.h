#pragma once

#include <deque>

#include "core/model/file_graph.h"
#include "onnx/files/schema_fwd.h"

namespace tract::onnx {

/// An operator, an input or an initializer. It has the name of its first output, since ONNX names tensors and leaves
/// the names of nodes optional.
struct OnnxNode : FileNode {
  const pb::NodeProto* operation = nullptr;
  const pb::ValueInfoProto* declaration = nullptr;
  const pb::TensorProto* weights = nullptr;
  const pb::SparseTensorProto* sparse_weights = nullptr;
};

/// The nodes of a model's main graph, in running order. The inputs of each are its `names_read`.
class GraphNodes : public FileGraph {
 public:
  explicit GraphNodes(const pb::ModelProto& model);

  size_t size() const override { return nodes_.size(); }
  const OnnxNode& operator[](uint32_t node) const override { return nodes_[node]; }
  /// By the very name that the file gives it.
  std::optional<TensorId> tensor_called(std::string_view name) const;

 private:
  OnnxNode& add(std::string_view name, std::string_view op);
  void add_operation(const pb::NodeProto& operation);

  std::vector<OnnxNode> nodes_;
  /// For nodes whose first output is left out.
  std::deque<std::string> made_up_names_;
};

}  // namespace tract::onnx
