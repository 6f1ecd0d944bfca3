#pragma once

#include <map>

#include "core/base/files.h"
#include "core/facts/fact.h"
#include "tf/graph_index.h"

namespace tract::tf {

/// A tensor under the name that it was asked by.
struct NamedId {
  std::string name;
  TensorId id;
};

struct Signature {
  /// One tensor. A sparse or ragged value has an entry for each of its components, under "key/component".
  struct Entry {
    std::string key;
    std::string tensor;
    Fact fact;
  };
  std::string name;
  std::vector<Entry> inputs, outputs;
};

struct ReadOptions {
  /// By default "serving_default", or the only one.
  std::optional<std::string> signature;
  /// Between commas. By default those of the only graph, or "serve".
  std::optional<std::string> tags;
  /// A prefix. By default the SavedModel's own, or the one beside a .meta file.
  std::optional<std::string> checkpoint;
  /// Whether to take the first signature where there is no default one.
  bool takes_any_signature = false;
};

/// A model as it is stored, before any op is looked at.
struct ModelFile {
  /// By a signature's key or a tensor's name.
  std::optional<TensorId> find(std::string_view name) const;
  /// "'x' is not a tensor of the model; did you mean...".
  std::string describe_unknown_name(std::string_view name) const;
  std::string describe_signatures() const;

  std::string path;
  /// "binary GraphDef".
  std::string format;
  FileBytes bytes;
  std::shared_ptr<const pb::GraphDef> graph;
  std::shared_ptr<const GraphIndex> index;

  // The rest is empty for a plain graph.
  std::vector<std::string> tags;
  std::vector<Signature> signatures;
  /// The name of the chosen one, and its ends.
  std::string signature;
  std::vector<NamedId> signature_inputs, signature_outputs;
  /// The inputs that keep their default unless they are given.
  std::vector<TensorId> optional_inputs;
  /// By the key of a sparse or ragged output, the keys of its components.
  std::map<std::string, std::vector<std::string>> output_components;
  /// The prefix of the checkpoint's files, which may be missing.
  std::string checkpoint;
  std::optional<uint32_t> restore_node, init_node;
  /// The only folder whose files the model may read, and the tensors that take their names.
  std::string assets_folder;
  std::vector<NamedId> assets;
};

/// Recognises the format by the content.
std::shared_ptr<const ModelFile> read_model(const std::string& path, const ReadOptions& options = {});
/// As if the bytes had been read from `path`.
std::shared_ptr<const ModelFile> parse_model(FileBytes bytes, const std::string& path, const ReadOptions& options = {});

/// What a Placeholder or a PlaceholderWithDefault says of its value.
Fact declared_fact(const ModelFile& file, const pb::NodeDef& placeholder);

}  // namespace tract::tf
