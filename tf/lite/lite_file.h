#pragma once

#include "core/model/format.h"
#include "tf/lite/file/subgraph.h"

namespace tract::lite {

/// Its nodes are those of one subgraph: the chosen signature's, or the first.
class LiteFile final : public ModelFile {
 public:
  LiteFile(FileBytes file, const ReadOptions& options);

  const Subgraph& nodes() const override { return *subgraph_; }
  Fact declared_fact(const FileNode& input) const override;
  ImportedGraph import(const Cut& cut) const override;
  std::vector<ShownAttribute> attributes(const FileNode& node) const override;
  TensorMetadata metadata(TensorId tensor) const override;

 private:
  const fb::SignatureDef* choose_signature(const std::optional<std::string>& wanted);

  Container container_;
  std::optional<Subgraph> subgraph_;
};

}  // namespace tract::lite
