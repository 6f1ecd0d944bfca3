#include "tf/graph/graph_file.h"

#include <algorithm>
#include <filesystem>

#include "core/ops/state/assets.h"
#include "proto/graph.pb.h"
#include "tf/graph/advice/leftovers.h"
#include "tf/graph/attrs.h"
#include "tf/graph/default_outputs.h"
#include "tf/graph/import_graph.h"
#include "tf/graph/ops/parsers.h"
#include "tf/graph/resources.h"
#include "tf/graph/shown_attributes.h"

namespace tract::tf {

Fact GraphFile::placeholder_fact(const pb::NodeDef& placeholder) const {
  const Attrs attrs(placeholder, bytes);
  Fact fact(attrs.type("dtype"), attrs.shape("shape"));
  // Up to this version, TensorFlow wrote an unknown shape as it writes a scalar's.
  constexpr int kLastAmbiguousVersion = 21;
  if (fact.rank() == 0 && placeholder.op() == "Placeholder" && graph->versions().producer() <= kLastAmbiguousVersion)
    fact.shape.reset();
  return fact;
}

ImportedGraph GraphFile::import(const Cut& cut) const {
  const auto verbatim = std::make_shared<VerbatimNodes>();
  Scope scope{*this, *verbatim, cut.keep_optional_inputs};
  Resources resources(*this, cut.is_for_facts ? std::vector<bool>() : needed_nodes(*index, cut.feeds, cut.fetches));
  scope.resources = &resources;
  scope.labels_bodies = cut.labels_bodies;
  ImportedGraph imported = import_graph(*index, cut.feeds, cut.fetches, scope);
  imported.format_data = verbatim;
  return imported;
}

std::vector<ShownAttribute> GraphFile::attributes(const FileNode& node) const {
  return shown_attributes(definition_of(node));
}

std::vector<uint32_t> GraphFile::default_output_nodes() const { return tf::default_output_nodes(*index); }

FileAdvice GraphFile::advise(const ImportedGraph& imported, bool has_default_outputs) const {
  return {find_leftovers(*this, imported, has_default_outputs), parsed_features(imported)};
}

size_t GraphFile::stored_node_count() const {
  size_t count = graph->node_size();
  for (const pb::FunctionDef& function : graph->library().function()) count += function.node_def_size();
  return count;
}

// The names that TensorFlow gives to calls: "StatefulPartitionedCall", "PartitionedCall_3".
WrapperTest GraphFile::wrapper_test() const {
  // A frozen graph keeps the names of the calls that were inlined.
  bool may_have_calls = graph->library().function_size() > 0;
  for (uint32_t node = 0; node < nodes().size() && !may_have_calls; ++node)
    may_have_calls = nodes()[node].name.find("PartitionedCall") != std::string_view::npos;
  if (!may_have_calls) return nullptr;
  return [](std::string_view scope) {
    const size_t end = scope.find_last_not_of("0123456789");
    if (end != std::string_view::npos && end + 1 < scope.size() && scope[end] == '_') scope = scope.substr(0, end);
    return scope == "StatefulPartitionedCall" || scope == "PartitionedCall";
  };
}

// The index comes first, as it holds a checksum of each variable.
std::vector<std::string> GraphFile::weight_files() const {
  namespace fs = std::filesystem;
  std::error_code missing;
  if (checkpoint.empty() || !fs::exists(checkpoint + ".index", missing)) return {};
  const fs::path prefix = fs::absolute(checkpoint);
  std::vector<std::string> files = {checkpoint + ".index"};
  for (const fs::directory_entry& entry : fs::directory_iterator(prefix.parent_path(), missing)) {
    if (entry.path().string().starts_with(prefix.string() + ".data-") && entry.is_regular_file())
      files.push_back(entry.path());
  }
  return files;
}

std::vector<std::string> GraphFile::asset_files() const { return ops::list_assets(assets_folder); }

}  // namespace tract::tf
