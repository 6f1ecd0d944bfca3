#pragma once

#include "core/model/model_file.h"
#include "onnx/files/graph_nodes.h"
#include "onnx/files/stored_model.h"

namespace tract::onnx {

class OnnxFile : public ModelFile {
 public:
  OnnxFile(FileBytes content, const std::string& location);

  const GraphNodes& nodes() const override { return nodes_; }
  Fact declared_fact(const FileNode& input) const override;
  ImportedGraph import(const Cut& cut) const override;
  std::vector<ShownAttribute> attributes(const FileNode& node) const override;
  std::vector<std::string> weight_files() const override;

 private:
  std::shared_ptr<const StoredModel> model_;
  GraphNodes nodes_;
};

}  // namespace tract::onnx
