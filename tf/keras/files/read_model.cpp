// From a model's JSON to its tree of layers.
#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "tf/keras/files/keras1.h"
#include "tf/keras/files/layer.h"
#include "tf/keras/files/op_layer.h"

namespace tract::keras {
namespace {

// Files from before there were modules do not tell.
bool is_foreign_module(const Config& entry) {
  if (!entry.has("module")) return false;
  const std::string module = entry["module"].text("") + ".";
  return !module.starts_with("keras.") && !module.starts_with("tf_keras.");
}

bool is_operation(const Config& entry, int generation) {
  if (entry.has("module")) return entry["module"].text("").starts_with("keras.src.ops");
  // Every layer has one of these.
  const auto has = [&](const char* key) { return entry["config"].has(key); };
  return generation >= 3 && entry["inbound_nodes"].is_true() &&
         std::ranges::none_of(std::array{"trainable", "output_mode", "layers", "rate"}, has);
}

void read_parts(Layer& model, const Config& entry, int generation) {
  const std::vector<Config> entries = (model.config.is_list() ? model.config : model.config["layers"]).items();
  for (const Config& part : entries) model.parts.push_back(read_layer(part, generation));
  if (model.parts.empty()) fail("the model '{}' has no layers", model.name);
  if (model.class_name == "Sequential") return wire_sequential(model, entry);
  wire_functional(model, entries, generation);
}

void read_directions(Layer& layer, int generation) {
  layer.parts.push_back(read_layer(layer.config["layer"], generation));
  if (const Config backward = layer.config["backward_layer"]) {
    layer.parts.push_back(read_layer(backward, generation));
    return;
  }
  if (layer.parts[0].class_name != "RNN" && !layer.parts[0].parts.empty())
    fail("'{}' wraps no recurrent layer", layer.name);
  Layer backward = layer.parts[0];
  if (!backward.config.is_object()) fail("'{}' wraps a layer with no config", layer.name);
  nlohmann::json reversed = backward.config.json();
  reversed["go_backwards"] = !backward.config["go_backwards"].flag();
  backward.config = Config(std::move(reversed));
  backward.name += "_backward";
  backward.is_shared = false;
  layer.parts.push_back(std::move(backward));
}

}  // namespace

Layer read_layer(const Config& entry, int generation) {
  Layer layer;
  layer.class_name = layer.stored_class = entry["class_name"].text();
  layer.config = layer.stored_config = entry["config"];
  layer.name = entry["name"].text(layer.config["name"].text(layer.class_name));
  layer.is_custom = is_foreign_module(entry);
  layer.is_operation = is_operation(entry, generation);
  layer.is_shared = entry.has("shared_object_id");
  if (layer.is_custom) {
    layer.class_name.clear();
    return layer;
  }
  if (generation == 1) upgrade_keras1_config(layer);
  if (layer.class_name == "TensorFlowOpLayer") name_op_as_function(layer);
  if (layer.class_name == "Model") layer.class_name = "Functional";

  const std::string& kind = layer.class_name;
  if (layer.is_model()) {
    read_parts(layer, entry, generation);
  } else if (kind == "Bidirectional") {
    read_directions(layer, generation);
  } else if (kind == "TimeDistributed" || kind == "SpectralNormalization") {
    layer.parts.push_back(read_layer(layer.config["layer"], generation));
  } else if (kind == "RNN" || kind == "StackedRNNCells" || kind == "Pipeline") {
    const Config inner = layer.config[kind == "RNN" ? "cell" : kind == "Pipeline" ? "layers" : "cells"];
    for (const Config& part : inner.items()) layer.parts.push_back(read_layer(part, generation));
  }
  return layer;
}

Layer read_model(const Config& entry, int generation) {
  Layer model;
  try {
    model = read_layer(entry, generation);
  } catch (const Error& error) {
    fail("its config is not that of a Keras model: {}", error.what());
  }
  if (!model.is_model()) {
    fail_with_hint(
        fmt::format("it is a subclassed model, '{}', whose computation is Python code that the file does not hold",
                    entry["class_name"].describe()),
        "load it in Keras, and write a SavedModel with model.export('folder')");
  }
  return model;
}

}  // namespace tract::keras
