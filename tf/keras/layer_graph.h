#pragma once

#include <deque>

#include "core/model/file_graph.h"
#include "tf/keras/files/layer.h"

namespace tract::keras {

/// One call of a layer.
struct LayerNode : FileNode {
  const Layer* layer = nullptr;
  const Call* call = nullptr;
  /// For each call of a nested model around it, and then for itself: the layer's name and the call's number.
  std::vector<std::pair<std::string_view, uint32_t>> path;
  /// What its readers say of its outputs.
  std::vector<Fact> declared;
};

/// The calls of a model in running order. A nested model's lie in a scope of its name, and then a node of that name
/// passes its results on. Of several calls of a layer, one has its plain name and the others are "name@number".
class LayerGraph : public FileGraph {
 public:
  /// The model must outlive it.
  explicit LayerGraph(const Layer& model);

  size_t size() const override { return nodes_.size(); }
  const LayerNode& operator[](uint32_t node) const override { return nodes_[node]; }

  /// The model's own.
  std::vector<TensorId> inputs, outputs;

 private:
  /// Gives the model's outputs. `caller` is null for the whole model.
  std::vector<TensorId> add_calls(const Layer& model, const LayerNode* caller);
  std::string_view unique_name(std::string name);
  TensorId read(uint32_t node, const CallOutput& source);

  std::deque<LayerNode> nodes_;
  std::deque<std::string> names_;
  size_t name_bytes_ = 0;
};

}  // namespace tract::keras
