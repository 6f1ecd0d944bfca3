#include "tf/graph/files/meta_graph.h"

#include <algorithm>
#include <set>
#include <sstream>

#include "core/base/error.h"
#include "core/base/text.h"
#include "proto/saved_model.pb.h"

namespace tract::tf {
namespace {

constexpr std::string_view kInitSignature = "__saved_model_init_op";

using Tags = std::set<std::string>;

Tags tags_of(const pb::MetaGraphDef& meta) {
  return {meta.meta_info_def().tags().begin(), meta.meta_info_def().tags().end()};
}

// TensorFlow 1 lists them in a collection.
std::vector<pb::AssetFileDef> assets_of(const pb::MetaGraphDef& meta) {
  std::vector<pb::AssetFileDef> assets(meta.asset_file_def().begin(), meta.asset_file_def().end());
  if (!assets.empty()) return assets;
  for (const auto& collection : meta.collection_def()) {
    if (collection.key() != "saved_model_assets") continue;
    for (const google::protobuf::Any& packed : collection.value().any_list().value()) {
      if (!assets.emplace_back().ParseFromString(packed.value())) fail("the SavedModel's list of assets is corrupt");
    }
  }
  return assets;
}

}  // namespace

pb::MetaGraphDef& choose_meta_graph(pb::SavedModel& saved, const std::optional<std::string>& tags) {
  Tags wanted;
  std::istringstream words(tags.value_or("serve"));
  for (std::string tag; std::getline(words >> std::ws, tag, ',');) wanted.insert(tag);
  std::vector<std::string> offered;
  for (pb::MetaGraphDef& meta : *saved.mutable_meta_graphs()) {
    const Tags own = tags_of(meta);
    if (own == wanted || (!tags && saved.meta_graphs_size() == 1)) return meta;
    offered.push_back("--tags " + join(std::vector(own.begin(), own.end()), ","));
  }
  for (pb::MetaGraphDef& meta : *saved.mutable_meta_graphs()) {
    if (!tags && tags_of(meta).contains("serve")) return meta;
  }
  fail_with_hint<UsageError>(fmt::format("the SavedModel has no graph with the tags '{}'", tags.value_or("serve")),
                             "use " + join(offered, " or "));
}

void read_meta_graph(const pb::MetaGraphDef& meta, GraphFile& file) {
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
  for (const pb::AssetFileDef& asset : assets_of(meta)) {
    if (const std::optional<TensorId> id = file.index->find(asset.tensor_info().name()))
      file.assets.push_back({asset.filename(), *id});
  }
  for (const auto& entry : meta.signature_def()) {
    const auto& outputs = entry.value().outputs();
    if (entry.key() == kInitSignature && outputs.size() == 1) file.init_node = node_named(outputs[0].value().name());
  }
}

}  // namespace tract::tf
