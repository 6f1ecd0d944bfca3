#pragma once

#include "core/base/files.h"
#include "core/facts/fact.h"
#include "tf/graph_index.h"

namespace tract::tf {

/// A tensor under the name that it was asked by.
struct NamedId {
  std::string name;
  TensorId id;
};

/// A model as it is stored, before any op is looked at.
struct ModelFile {
  /// By a signature's key or a tensor's name.
  std::optional<TensorId> find(std::string_view name) const;
  /// "'x' is not a tensor of the model; did you mean...".
  std::string describe_unknown_name(std::string_view name) const;

  std::string path;
  /// "binary GraphDef".
  std::string format;
  FileBytes bytes;
  std::shared_ptr<const pb::GraphDef> graph;
  std::shared_ptr<const GraphIndex> index;
  /// Of the chosen signature. Empty for a plain graph.
  std::vector<NamedId> signature_inputs, signature_outputs;
};

/// Recognises the format by the content.
std::shared_ptr<const ModelFile> read_model(const std::string& path);
/// `name` stands for the path in messages.
std::shared_ptr<const ModelFile> parse_model(FileBytes bytes, const std::string& name);

/// What a Placeholder or a PlaceholderWithDefault says of its value.
Fact declared_fact(const ModelFile& file, const pb::NodeDef& placeholder);

}  // namespace tract::tf
