#include "tf/model_file.h"

#include <filesystem>

#include "core/base/error.h"
#include "core/base/text.h"
#include "proto/saved_model.pb.h"
#include "tf/attrs.h"
#include "tf/formats/foreign.h"
#include "tf/formats/message.h"
#include "tf/formats/meta_graph.h"
#include "tf/formats/signatures.h"

namespace tract::tf {
namespace {

namespace fs = std::filesystem;

// In an arena, a graph's many small messages are far quicker to make and to free.
template <class Message>
std::shared_ptr<Message> make_message() {
  google::protobuf::ArenaOptions options;
  options.max_block_size = 64 << 10;
  const auto arena = std::make_shared<google::protobuf::Arena>(options);
  return {arena, static_cast<Message*>(Message::default_instance().New(arena.get()))};
}

template <class Message>
std::shared_ptr<Message> parse_as(const FileBytes& bytes) {
  auto message = make_message<Message>();
  return parse_message(bytes, *message) ? message : nullptr;
}

// Unknown fields are skipped, so a message may well parse as another kind. Its nodes then make no sense.
bool is_plausible(const pb::GraphDef& graph) {
  const auto is_name = [](const std::string& text) {
    return !text.empty() && looks_like_text(text) && text[0] != '\n';
  };
  return graph.node_size() > 1 || (graph.node_size() == 1 && is_name(graph.node(0).op()));
}

bool may_be_saved_model(std::string_view bytes) {
  if (looks_like_text(bytes)) return bytes.find("meta_graphs") != std::string_view::npos;
  return bytes[0] == '\x08' || bytes[0] == '\x12';
}

// Sets the file's format, graph and checkpoint. Gives the meta graph, if there is one, which lives as long as the
// graph.
pb::MetaGraphDef* parse_any_format(ModelFile& file, const ReadOptions& options) {
  refuse_foreign_file(file.bytes.bytes);
  const std::string encoding = looks_like_text(file.bytes.bytes) ? "text" : "binary";
  const auto saved = may_be_saved_model(file.bytes.bytes) ? parse_as<pb::SavedModel>(file.bytes) : nullptr;
  if (saved && saved->meta_graphs_size() > 0 && is_plausible(saved->meta_graphs(0).graph_def())) {
    pb::MetaGraphDef& meta = choose_meta_graph(*saved, options.tags);
    const fs::path folder = fs::path(file.path).parent_path();
    file.format = encoding == "text" ? "text SavedModel" : "SavedModel";
    file.graph = {saved, &meta.graph_def()};
    file.checkpoint = folder / "variables" / "variables";
    file.assets_folder = folder / "assets";
    return &meta;
  }
  if (options.tags) fail<UsageError>("--tags is for a SavedModel, and it is not one");
  const auto graph = parse_as<pb::GraphDef>(file.bytes);
  const auto meta = graph && graph->node_size() > 1 ? nullptr : parse_as<pb::MetaGraphDef>(file.bytes);
  if (meta && is_plausible(meta->graph_def()) && !meta->graph_def().node(0).op().empty()) {
    file.format = encoding == "text" ? "text MetaGraphDef" : "MetaGraphDef";
    file.graph = {meta, &meta->graph_def()};
    file.checkpoint = fs::path(file.path).replace_extension();
    return meta.get();
  }
  if (graph && graph->node().empty()) fail("it has no nodes, so it is not a TensorFlow graph");
  if (!graph || !is_plausible(*graph)) {
    fail_with_hint("it is truncated or corrupt, or not a TensorFlow model",
                   "copy or download it again, and compare its size with the original's");
  }
  file.format = encoding + " GraphDef";
  file.graph = graph;
  return nullptr;
}

std::string model_in_folder(const std::string& folder) {
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt"}) {
    if (std::error_code ignored; fs::exists(fs::path(folder) / name, ignored)) return fs::path(folder) / name;
  }
  Error error(fmt::format("cannot load '{}': it is a folder with no saved_model.pb in it", folder));
  error.hint = "give a SavedModel's own folder, a GraphDef, or a checkpoint's .meta file";
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const bool is_model = entry.path().extension() == ".meta" || entry.path().extension() == ".pb" ||
                          fs::exists(entry.path() / "saved_model.pb", ignored);
    if (is_model && error.details.size() < 5)
      error.details.push_back(fmt::format("it holds '{}'", entry.path().string()));
  }
  throw error;
}

// People give a checkpoint by any of its files.
std::string checkpoint_prefix(const std::string& path) {
  const std::string extension = fs::path(path).extension();
  const bool is_a_file = extension == ".index" || extension == ".meta" || extension.starts_with(".data-");
  return is_a_file ? fs::path(path).replace_extension().string() : path;
}

}  // namespace

std::optional<TensorId> ModelFile::find(std::string_view name) const {
  for (const auto* ends : {&signature_inputs, &signature_outputs}) {
    for (const NamedId& end : *ends) {
      if (end.name == name) return end.id;
    }
  }
  return index->find(name);
}

std::string ModelFile::describe_unknown_name(std::string_view name) const {
  std::vector<std::string> names = index->names(), components;
  for (const auto* ends : {&signature_inputs, &signature_outputs}) {
    for (const NamedId& end : *ends) {
      names.push_back(end.name);
      if (end.name.starts_with(std::string(name) + "/")) components.push_back("'" + end.name + "'");
    }
  }
  if (!components.empty())
    return fmt::format("'{}' is not one tensor; name its parts: {}", name, join(components, ", "));
  return fmt::format("'{}' is not a tensor of the model; {}", name, suggest(name, names));
}

std::string ModelFile::describe_signatures() const {
  std::vector<std::string> names;
  for (const Signature& other : signatures) names.push_back("'" + other.name + "'");
  return names.empty() ? "it has no signatures" : "choose one with --signature: " + join(names, ", ");
}

std::shared_ptr<const ModelFile> read_model(const std::string& path, const ReadOptions& options) {
  std::error_code ignored;
  std::string chosen = fs::is_directory(path, ignored) ? model_in_folder(path) : path;
  const std::string meta = checkpoint_prefix(path) + ".meta";
  if ((checkpoint_prefix(path) != path || !fs::exists(path, ignored)) && fs::exists(meta, ignored)) chosen = meta;
  return parse_model(read_file(chosen), chosen, options);
}

std::shared_ptr<const ModelFile> parse_model(FileBytes bytes, const std::string& path, const ReadOptions& options) {
  auto file = std::make_shared<ModelFile>();
  file->path = path;
  file->bytes = std::move(bytes);
  pb::MetaGraphDef* meta = nullptr;
  try {
    meta = parse_any_format(*file, options);
  } catch (const UsageError& error) {
    fail_with_hint<UsageError>(fmt::format("cannot load '{}': {}", path, error.what()), error.hint);
  } catch (const Error& error) {
    fail_with_hint(fmt::format("cannot load '{}': {}", path, error.what()), error.hint);
  }
  pb::MetaGraphDef none;
  if (!meta) meta = &none;
  read_signatures(*meta, options, *file);
  file->index = std::make_shared<GraphIndex>(*file->graph);
  resolve_signature(*meta, *file);
  read_meta_graph(*meta, *file);
  if (options.checkpoint) {
    file->checkpoint = checkpoint_prefix(*options.checkpoint);
    if (std::error_code ignored; !fs::exists(file->checkpoint + ".index", ignored)) {
      fail("the checkpoint '{}' is missing: there is no '{}.index'", *options.checkpoint, file->checkpoint);
    }
  }
  return file;
}

Fact declared_fact(const ModelFile& file, const pb::NodeDef& placeholder) {
  const Attrs attrs(placeholder, file.bytes);
  Fact fact(attrs.type("dtype"), attrs.shape("shape"));
  // Up to this version, TensorFlow wrote an unknown shape as it writes a scalar's.
  constexpr int kLastAmbiguousVersion = 21;
  if (fact.rank() == 0 && placeholder.op() == "Placeholder" &&
      file.graph->versions().producer() <= kLastAmbiguousVersion) {
    fact.shape.reset();
  }
  return fact;
}

}  // namespace tract::tf
