#include "tf/formats/meta_graph.h"

#include <algorithm>
#include <set>
#include <sstream>

#include "core/base/error.h"
#include "core/base/text.h"
#include "proto/saved_model.pb.h"
#include "tf/formats/tensor_proto.h"

namespace tract::tf {
namespace {

constexpr std::string_view kInitSignature = "__saved_model_init_op";

using Tags = std::set<std::string>;

Tags tags_of(const pb::MetaGraphDef& meta) {
  return {meta.meta_info_def().tags().begin(), meta.meta_info_def().tags().end()};
}

std::vector<Signature::Entry> read_entries(const google::protobuf::RepeatedPtrField<pb::SignatureDef::Entry>& stored) {
  std::vector<Signature::Entry> entries;
  for (const auto& entry : stored) {
    const pb::TensorInfo& info = entry.value();
    Fact fact({}, info.has_tensor_shape() ? decode_shape(info.tensor_shape()) : std::nullopt);
    if (info.dtype() != pb::DT_INVALID) fact.type = decode_type(info.dtype());
    entries.push_back({entry.key(), info.name(), std::move(fact)});
  }
  std::ranges::sort(entries, {}, &Signature::Entry::key);
  return entries;
}

const Signature* choose_signature(const ModelFile& file, const ReadOptions& options) {
  const std::string wanted = options.signature.value_or("serving_default");
  const auto found = std::ranges::find(file.signatures, wanted, &Signature::name);
  if (found != file.signatures.end()) return &*found;
  if (options.signature) {
    fail_with_hint<UsageError>(fmt::format("'{}' has no signature '{}'", file.path, wanted),
                               file.describe_signatures());
  }
  const bool has_a_default = file.signatures.size() == 1 || (options.takes_any_signature && !file.signatures.empty());
  return has_a_default ? file.signatures.data() : nullptr;
}

std::vector<NamedId> resolve_entries(const ModelFile& file, const std::vector<Signature::Entry>& entries) {
  std::vector<NamedId> ends;
  for (const Signature::Entry& entry : entries) {
    if (entry.tensor.empty()) continue;  // sparse or ragged: its parts go by their tensors' names
    const std::optional<TensorId> id = file.index->find(entry.tensor);
    if (!id)
      fail("the signature '{}' of '{}' names '{}', which is not in the graph", file.signature, file.path, entry.tensor);
    ends.push_back({entry.key, *id});
  }
  return ends;
}

}  // namespace

const pb::MetaGraphDef& choose_meta_graph(const pb::SavedModel& saved, const std::optional<std::string>& tags) {
  Tags wanted;
  std::istringstream words(tags.value_or("serve"));
  for (std::string tag; std::getline(words >> std::ws, tag, ',');) wanted.insert(tag);
  std::vector<std::string> offered;
  for (const pb::MetaGraphDef& meta : saved.meta_graphs()) {
    const Tags own = tags_of(meta);
    if (own == wanted || (!tags && saved.meta_graphs_size() == 1)) return meta;
    offered.push_back("--tags " + join(std::vector(own.begin(), own.end()), ","));
  }
  for (const pb::MetaGraphDef& meta : saved.meta_graphs()) {
    if (!tags && tags_of(meta).contains("serve")) return meta;
  }
  fail_with_hint<UsageError>(fmt::format("the SavedModel has no graph with the tags '{}'", tags.value_or("serve")),
                             "use " + join(offered, " or "));
}

void read_meta_graph(const pb::MetaGraphDef& meta, const ReadOptions& options, ModelFile& file) {
  const auto node_named = [&](const std::string& name) {
    const std::optional<TensorId> id = file.index->find(name);
    return id ? std::optional(id->node) : std::nullopt;
  };
  const Tags tags = tags_of(meta);
  file.tags.assign(tags.begin(), tags.end());
  file.restore_node = node_named(meta.saver_def().restore_op_name());
  for (const auto& collection : meta.collection_def()) {
    const bool names_init = collection.key() == "saved_model_main_op" || collection.key() == "legacy_init_op";
    if (names_init && collection.value().node_list().value_size() == 1)
      file.init_node = node_named(collection.value().node_list().value(0));
  }
  for (const pb::AssetFileDef& asset : meta.asset_file_def()) {
    if (const std::optional<TensorId> id = file.index->find(asset.tensor_info().name()))
      file.assets.push_back({asset.filename(), *id});
  }
  for (const auto& entry : meta.signature_def()) {
    Signature signature{entry.key(), read_entries(entry.value().inputs()), read_entries(entry.value().outputs())};
    if (signature.name == kInitSignature && signature.outputs.size() == 1)
      file.init_node = node_named(signature.outputs[0].tensor);
    if (!signature.name.starts_with("__saved_model_")) file.signatures.push_back(std::move(signature));
  }
  std::ranges::sort(file.signatures, {}, &Signature::name);
  if (const Signature* chosen = choose_signature(file, options)) {
    file.signature = chosen->name;
    file.signature_inputs = resolve_entries(file, chosen->inputs);
    file.signature_outputs = resolve_entries(file, chosen->outputs);
  }
}

}  // namespace tract::tf
