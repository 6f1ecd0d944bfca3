#include "tf/keras/live/keras_reference.h"

#include "core/check/python_peer.h"
#include "tf/keras/keras_file.h"
#include "tf/keras/layers/registry.h"

namespace tract {
extern const char* const kKerasScript;
}

namespace tract::keras {
namespace {

// Keras builds every layer of a file, also those that a cut leaves out.
void require_known_layers(const Layer& layer) {
  const bool is_cell = layer.class_name.ends_with("Cell") || layer.class_name == "StackedRNNCells";
  if (!is_cell && !registry().find(layer)) {
    fail_with_hint(fmt::format("--tf never lets Keras load code from a file, and '{}' is a {}, which may hold some",
                               layer.name, layer.stored_class),
                   "take another reference, such as --npz or --stage type");
  }
  for (const Layer& part : layer.parts) require_known_layers(part);
}

}  // namespace

std::unique_ptr<Reference> keras_reference(const Model& model, const std::string& python) {
  const auto& file = static_cast<const KerasFile&>(*model.file);
  require_known_layers(file.stored.model);
  // For each node: its name, the length of its path, and that path's names and numbers.
  std::vector<std::string> settings;
  for (uint32_t id = 0; id < file.nodes().size(); ++id) {
    const LayerNode& node = file.nodes()[id];
    settings.insert(settings.end(), {std::string(node.name), std::to_string(node.path.size())});
    for (const auto& [layer, number] : node.path)
      settings.insert(settings.end(), {std::string(layer), std::to_string(number)});
  }
  const bool is_new = file.stored.generation >= 3;
  const std::string script = fmt::format("{}\nmain({})\n", kKerasScript, file.stored.generation);
  return python_reference(model, {"Keras", is_new ? "tensorflow-cpu keras" : "tensorflow-cpu tf_keras", script}, python,
                          settings);
}

}  // namespace tract::keras
