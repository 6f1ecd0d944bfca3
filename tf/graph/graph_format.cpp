#include "tf/graph/graph_format.h"

#include <charconv>
#include <filesystem>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "proto/saved_model.pb.h"
#include "tf/graph/export/export_model.h"
#include "tf/graph/export/size_limit.h"
#include "tf/graph/files/foreign.h"
#include "tf/graph/files/function_signature.h"
#include "tf/graph/files/message.h"
#include "tf/graph/files/meta_graph.h"
#include "tf/graph/files/signatures.h"
#include "tf/graph/graph_file.h"
#include "tf/graph/importer.h"
#include "tf/graph/live/tensorflow_reference.h"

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

// Protobuf skips unknown fields, so a file of another kind may parse too. Its malformed nodes give it away.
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

// A lone link to a saved_model.pb leads to its other files. In a tree of links, those are links beside it.
fs::path folder_of_saved_model(const fs::path& path) {
  std::error_code ignored;
  const auto has_parts = [&](const fs::path& folder) {
    return fs::exists(folder / "variables", ignored) || fs::exists(folder / "assets", ignored);
  };
  const fs::path target = fs::is_symlink(path, ignored) ? fs::canonical(path, ignored) : path;
  const bool follows = !has_parts(path.parent_path()) && target.stem() == "saved_model";
  return (follows ? target : path).parent_path();
}

// Sets the file's kind, graph and checkpoint. Gives the meta graph, if there is one, which lives as long as the
// graph.
pb::MetaGraphDef* parse_any_format(GraphFile& file, const ReadOptions& options) {
  refuse_foreign_file(file.bytes.bytes);
  const std::string encoding = looks_like_text(file.bytes.bytes) ? "text" : "binary";
  const auto saved = may_be_saved_model(file.bytes.bytes) ? parse_as<pb::SavedModel>(file.bytes) : nullptr;
  if (saved && saved->meta_graphs_size() > 0 && is_plausible(saved->meta_graphs(0).graph_def())) {
    pb::MetaGraphDef& meta = choose_meta_graph(*saved, options.tags);
    const fs::path folder = folder_of_saved_model(file.path);
    file.kind = encoding == "text" ? "text SavedModel" : "SavedModel";
    file.graph = {saved, &meta.graph_def()};
    file.checkpoint = folder / "variables" / "variables";
    file.assets_folder = folder / "assets";
    add_function_signature(meta, options, file);
    return &meta;
  }
  if (options.tags) fail<UsageError>("--tags is for a SavedModel, and it is not one");
  const auto graph = parse_as<pb::GraphDef>(file.bytes);
  const auto meta = graph && graph->node_size() > 1 ? nullptr : parse_as<pb::MetaGraphDef>(file.bytes);
  if (meta && is_plausible(meta->graph_def()) && !meta->graph_def().node(0).op().empty()) {
    file.kind = encoding == "text" ? "text MetaGraphDef" : "MetaGraphDef";
    file.graph = {meta, &meta->graph_def()};
    file.checkpoint = fs::path(file.path).replace_extension();
    return meta.get();
  }
  if (graph && graph->node().empty()) fail("it has no nodes, so it is not a TensorFlow graph");
  if (!graph || !is_plausible(*graph)) {
    fail_with_hint("it is truncated or corrupt, or not a TensorFlow model",
                   "copy or download it again, and compare its size with the original's");
  }
  file.kind = encoding + " GraphDef";
  file.graph = graph;
  return nullptr;
}

std::optional<std::string> saved_model_in(const fs::path& folder) {
  std::error_code ignored;
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt"}) {
    const fs::path path = folder / name;
    if (fs::exists(path, ignored)) return path;
    if (!fs::is_symlink(path, ignored)) continue;
    fail_with_hint(fmt::format("cannot load '{}': it is a link to '{}', which is missing", path.string(),
                               fs::read_symlink(path, ignored).string()),
                   "copy the model with the files that its links lead to, as 'cp -rL' does");
  }
  return std::nullopt;
}

// TensorFlow Serving keeps a model's versions in numbered folders, and serves the highest.
std::optional<std::string> latest_version_in(const std::string& folder) {
  std::map<uint64_t, fs::path, std::greater<>> versions;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().filename();
    uint64_t number = 0;
    const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), number);
    if (error == std::errc() && end == name.data() + name.size()) versions.emplace(number, entry.path());
  }
  for (const auto& [number, path] : versions) {
    const std::optional<std::string> model = saved_model_in(path);
    if (!model) continue;
    if (versions.size() > 1) log_warning(fmt::format("using version {}, the latest model in '{}'", number, folder));
    return model;
  }
  return std::nullopt;
}

std::string model_in_folder(const std::string& folder) {
  if (const std::optional<std::string> own = saved_model_in(folder)) return *own;
  if (const std::optional<std::string> latest = latest_version_in(folder)) return *latest;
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

// A checkpoint may be named by any of its files.
std::string checkpoint_prefix(const std::string& path) {
  const std::string extension = fs::path(path).extension();
  const bool is_a_file = extension == ".index" || extension == ".meta" || extension.starts_with(".data-");
  return is_a_file ? fs::path(path).replace_extension().string() : path;
}

std::shared_ptr<GraphFile> parse_model(FileBytes bytes, const std::string& path, const ReadOptions& options) {
  auto file = std::make_shared<GraphFile>();
  file->path = path;
  file->bytes = std::move(bytes);
  pb::MetaGraphDef* meta = nullptr;
  try {
    meta = parse_any_format(*file, options);
  } catch (const UsageError& error) {
    UsageError placed(fmt::format("cannot load '{}': {}", path, error.what()));
    placed.details = error.details;
    placed.hint = error.hint;
    throw UsageError(placed);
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

class GraphFormat : public Format {
 public:
  std::string_view name() const override { return "TensorFlow"; }
  bool recognises(std::string_view /*bytes*/) const override { return true; }

  std::shared_ptr<ModelFile> open(FileBytes bytes, const std::string& path, const ReadOptions& options) const override {
    return parse_model(std::move(bytes), path, options);
  }

  std::optional<std::string> locate(const std::string& path) const override {
    std::error_code ignored;
    const std::string meta = checkpoint_prefix(path) + ".meta";
    if ((checkpoint_prefix(path) != path || !fs::exists(path, ignored)) && fs::exists(meta, ignored)) return meta;
    return fs::is_directory(path, ignored) ? std::optional(model_in_folder(path)) : std::nullopt;
  }

  std::vector<SupportedOp> ops() const override {
    std::vector<SupportedOp> ops;
    for (const auto& [name, entry] : registry().entries()) ops.push_back({name, entry.limits});
    return ops;
  }

  std::shared_ptr<Reference> live_reference(const Model& model, const std::string& python) const override {
    return tensorflow_reference(model, python);
  }

  bool can_write() const override { return true; }
  void require_room(const Graph& graph, Encoding encoding) const override { require_writable(graph, encoding); }
  ExportedModel write(const Model& model, Graph graph, Encoding encoding) const override {
    return export_model(model, std::move(graph), encoding);
  }
};

}  // namespace

const Format& graph_format() {
  static const GraphFormat format;
  return format;
}

}  // namespace tract::tf
