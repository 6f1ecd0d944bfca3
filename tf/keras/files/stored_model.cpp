#include "tf/keras/files/stored_model.h"

#include <algorithm>
#include <array>

#include "core/base/error.h"
#include "tf/keras/files/weights.h"

namespace tract::keras {
namespace {

std::optional<std::string> text_attribute(const Hdf5File& file, std::string_view path, std::string_view name) {
  const auto object = file.find(path);
  if (object == file.end()) return std::nullopt;
  const auto found = object->second.attributes.find(name);
  if (found == object->second.attributes.end() || found->second.empty()) return std::nullopt;
  return found->second[0];
}

StoredModel model_of_version(const Config& config, std::string version) {
  const int generation = version.empty() ? 0 : version[0] - '0';
  if (generation < 1 || generation > 3 || (version.size() > 1 && version[1] != '.'))
    fail("it was saved by Keras {}, and tract reads those of Keras 1, 2 and 3", version.substr(0, 20));
  return {read_model(config, generation), std::move(version), generation};
}

[[noreturn]] void refuse_weights_only() {
  fail_with_hint(
      "it holds only weights, and not the model that they belong to",
      "build the model in Keras, call load_weights on it, and write all of it with model.save('model.keras')");
}

StoredModel read_h5(const FileBytes& bytes) {
  const Hdf5File file = read_hdf5(bytes, {.skipped = {"optimizer_weights", "optimizer"}});
  const std::optional<std::string> config = text_attribute(file, "", "model_config");
  if (!config) {
    const auto& attributes = file.at("").attributes;
    if (attributes.contains("layer_names") || attributes.contains("layer_names0") ||
        std::ranges::any_of(std::array{"model_weights", "layers", "vars", "layer_0"},
                            [&](const char* group) { return file.contains(group); })) {
      refuse_weights_only();
    }
    fail_with_hint("it is an HDF5 file with no Keras model in it", "give a file that model.save wrote");
  }
  // The first releases wrote no version.
  const std::string version = text_attribute(file, "", "keras_version")
                                  .value_or(text_attribute(file, "model_weights", "keras_version").value_or("1"));
  StoredModel stored = model_of_version(Config::parse(*config), version);
  assign_listed_weights(stored.model, file, stored.generation);
  return stored;
}

StoredModel read_archive(const FileBytes& bytes) {
  const Archive archive(bytes);
  const std::optional<FileBytes> config = archive.read("config.json"), metadata = archive.read("metadata.json");
  if (!config) refuse_weights_only();
  StoredModel stored = model_of_version(Config::parse(config->bytes),
                                        metadata ? Config::parse(metadata->bytes)["keras_version"].text("3") : "3");
  stored.is_archive = true;
  const std::optional<FileBytes> weights = archive.read("model.weights.h5");
  if (!weights) {
    fail_with_hint("it is a zip archive with a Keras config, but without 'model.weights.h5'",
                   "save the model again with model.save('model.keras')");
  }
  const Hdf5File file = read_hdf5(*weights, {.skipped = {"optimizer", "metrics"}, .wants_attributes = false});
  assign_archived_weights(stored.model, file, archive, stored.generation);
  return stored;
}

}  // namespace

bool is_keras_file(std::string_view bytes) { return is_hdf5(bytes) || is_keras_archive(bytes); }

StoredModel read_stored_model(const FileBytes& file) {
  return is_hdf5(file.bytes) ? read_h5(file) : read_archive(file);
}

}  // namespace tract::keras
