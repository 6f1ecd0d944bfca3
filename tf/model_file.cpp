#include "tf/model_file.h"

#include <filesystem>

#include "core/base/error.h"
#include "core/base/text.h"
#include "proto/graph.pb.h"
#include "tf/attrs.h"
#include "tf/formats/foreign.h"
#include "tf/formats/message.h"

namespace tract::tf {
namespace {

// In an arena, a graph's many small messages are far quicker to make and to free.
template <class Message>
std::shared_ptr<Message> make_message() {
  google::protobuf::ArenaOptions options;
  options.max_block_size = 1 << 20;
  const auto arena = std::make_shared<google::protobuf::Arena>(options);
  return {arena, static_cast<Message*>(Message::default_instance().New(arena.get()))};
}

std::shared_ptr<pb::GraphDef> parse_graph(const FileBytes& bytes) {
  refuse_foreign_file(bytes.bytes);
  const auto graph = make_message<pb::GraphDef>();
  if (!parse_message(bytes, *graph)) {
    fail_with_hint("it is truncated or corrupt, or not a TensorFlow model",
                   "copy or download it again, and compare its size with the original's");
  }
  if (graph->node().empty()) fail("it has no nodes, so it is not a TensorFlow graph");
  return graph;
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
  std::vector<std::string> names = index->names();
  for (const auto* ends : {&signature_inputs, &signature_outputs}) {
    for (const NamedId& end : *ends) names.push_back(end.name);
  }
  return fmt::format("'{}' is not a tensor of the model; {}", name, suggest(name, names));
}

std::shared_ptr<const ModelFile> read_model(const std::string& path) {
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
    fail("cannot load '{}': it is a folder with no model in it", path);
  }
  return parse_model(read_file(path), path);
}

std::shared_ptr<const ModelFile> parse_model(FileBytes bytes, const std::string& name) {
  auto file = std::make_shared<ModelFile>();
  file->path = name;
  file->bytes = std::move(bytes);
  file->format = looks_like_text(file->bytes.bytes) ? "text GraphDef" : "binary GraphDef";
  try {
    file->graph = parse_graph(file->bytes);
  } catch (const Error& error) {
    fail_with_hint(fmt::format("cannot load '{}': {}", name, error.what()), error.hint);
  }
  file->index = std::make_shared<GraphIndex>(*file->graph);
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
