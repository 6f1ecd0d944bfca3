#pragma once

#include "core/model/format.h"
#include "tf/graph/graph_index.h"

namespace tract::tf {

/// A GraphDef, alone or with a SavedModel's or a checkpoint's other parts.
class GraphFile final : public ModelFile {
 public:
  const FileGraph& nodes() const override { return *index; }
  Fact declared_fact(const FileNode& input) const override { return placeholder_fact(definition_of(input)); }
  ImportedGraph import(const Cut& cut) const override;
  std::vector<ShownAttribute> attributes(const FileNode& node) const override;
  std::vector<uint32_t> default_output_nodes() const override;
  FileAdvice advise(const ImportedGraph& imported, bool has_default_outputs) const override;
  size_t stored_node_count() const override;
  std::vector<std::string> weight_files() const override;
  std::vector<std::string> asset_files() const override;
  WrapperTest wrapper_test() const override;

  /// What a Placeholder or a PlaceholderWithDefault says of its value.
  Fact placeholder_fact(const pb::NodeDef& placeholder) const;

  std::shared_ptr<const pb::GraphDef> graph;
  std::shared_ptr<const GraphIndex> index;

  // The rest is empty for a plain graph.
  /// The prefix of the checkpoint's files, which may be missing.
  std::string checkpoint;
  std::optional<uint32_t> restore_node, init_node;
  /// The only folder whose files the model may read, and the tensors that take their names.
  std::string assets_folder;
  std::vector<NamedId> assets;
  /// The nodes that were added to call a function, as a serialised GraphDef.
  std::string added_nodes;
};

}  // namespace tract::tf
