#pragma once

#include "core/model/model_file.h"
#include "tf/keras/layer_graph.h"

namespace tract::keras {

class KerasFile : public ModelFile {
 public:
  explicit KerasFile(StoredModel model);

  const LayerGraph& nodes() const override { return graph_; }
  Fact declared_fact(const FileNode& input) const override;
  ImportedGraph import(const Cut& cut) const override;
  std::vector<ShownAttribute> attributes(const FileNode& node) const override;

  const StoredModel stored;

 private:
  LayerGraph graph_;
};

}  // namespace tract::keras
