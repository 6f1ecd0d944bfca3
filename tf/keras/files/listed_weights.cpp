// The weights of an .h5 file. A layer with layers inside has one list for all of them: first the weights that are
// trained, then the others.
#include <algorithm>
#include <set>

#include "core/base/error.h"
#include "core/base/parse.h"
#include "core/base/text.h"
#include "tf/keras/files/keras1.h"
#include "tf/keras/files/shared_layers.h"
#include "tf/keras/files/weights.h"

namespace tract::keras {
namespace {

struct WeightCount {
  size_t trained = 0, others = 0;
};

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::ranges::count(choices, text) > 0;
}

// Of a layer's own weights. It is 0 for a class that is not known.
WeightCount count_weights(const Layer& layer, int generation) {
  const std::string_view kind = layer.class_name;
  const Config& config = layer.config;
  const size_t bias = config["use_bias"].flag(true), affine = config["scale"].flag(true) + config["center"].flag(true);
  if (layer.is_operation) return {};
  if (generation == 1 && (kind == "LSTM" || kind == "GRU") && !(layer.stored_config["consume_less"] == "gpu"))
    return {kind == "LSTM" ? 12U : 9U};
  if (kind.starts_with("Separable") || kind.starts_with("ConvLSTM") || kind.starts_with("CuDNN") ||
      is_one_of(kind, {"LSTM", "GRU", "SimpleRNN", "LSTMCell", "GRUCell", "SimpleRNNCell"})) {
    return {2 + bias};
  }
  if (kind == "Dense" || kind.starts_with("Conv") || kind.starts_with("Depthwise") || kind.starts_with("Locally"))
    return {1 + bias};
  if (kind == "EinsumDense") return {1U + config["bias_axes"].flag()};
  if (is_one_of(kind, {"Embedding", "PReLU", "RMSNormalization"})) return {1};
  if (kind.ends_with("BatchNormalization")) return {affine, config["renorm"].flag() ? 5U : 2U};
  if (kind == "LayerNormalization" || kind == "GroupNormalization") return {config["rms_scaling"].flag() ? 1 : affine};
  if (kind == "Normalization") return {0, config["mean"] ? 0U : 3U};
  if (kind == "SpectralNormalization") return {0, 1};
  if (kind == "AdditiveAttention") return {config["use_scale"].flag(true)};
  if (kind == "Attention") return {size_t{config["use_scale"].flag()} + (config["score_mode"] == "concat")};
  if (kind.ends_with("Attention") && config.has("use_bias")) return {(4 + config["use_gate"].flag()) * (1 + bias)};
  return {};
}

/// For each place in a list, the layer that it belongs to.
class Owners {
 public:
  Owners(Layer& layer, int generation) : generation_(generation) {
    Split split = owners_within(layer);
    places = std::move(split.trained);
    append(places, split.others);
  }

  std::vector<Layer*> places;
  /// The layers that have no weights of their own, as far as tract knows.
  std::vector<Layer*> weightless;
  /// A layer that occurs again, and its first occurrence.
  std::vector<std::pair<Layer*, const Layer*>> repeats;

 private:
  struct Split {
    std::vector<Layer*> trained, others, in_layer_order;
  };

  static void append(std::vector<Layer*>& list, const std::vector<Layer*>& more) {
    list.insert(list.end(), more.begin(), more.end());
  }

  Split owners_within(Layer& layer) {
    if (const Layer* first = shared_.first_of(layer)) {
      repeats.emplace_back(&layer, first);
      return {};
    }
    shared_.note(layer);
    const auto [trained, others] = count_weights(layer, generation_);
    if (trained + others == 0 && layer.parts.empty()) weightless.push_back(&layer);
    Split split = {{trained, &layer}, {others, &layer}, {trained + others, &layer}};
    for (Layer& part : layer.parts) {
      const Split inner = owners_within(part);
      append(split.trained, inner.trained);
      append(split.others, inner.others);
      append(split.in_layer_order, inner.in_layer_order);
    }
    if (layer.config["trainable"].flag(true)) return split;
    append(split.trained, split.others);
    return {{}, generation_ >= 3 ? split.in_layer_order : split.trained, split.in_layer_order};
  }

  int generation_;
  SharedLayers shared_;
};

// Keras divides a long list among "weight_names0", "weight_names1" and so on.
std::vector<std::string> weight_names(const Hdf5Object& group) {
  if (const auto whole = group.attributes.find("weight_names"); whole != group.attributes.end()) return whole->second;
  std::vector<std::string> names;
  for (int piece = 0;; ++piece) {
    const auto found = group.attributes.find(fmt::format("weight_names{}", piece));
    if (found == group.attributes.end()) return names;
    names.insert(names.end(), found->second.begin(), found->second.end());
  }
}

// The weights of custom layers cannot be counted, but their paths mostly name the layer.
void drop_weights_of(const std::vector<Layer*>& layers, std::vector<std::string>& names) {
  std::set<std::string_view> dropped;
  for (const Layer* layer : layers) {
    if (layer->class_name != "InputLayer") dropped.insert(layer->name);
  }
  std::erase_if(names, [&](const std::string& name) {
    const std::vector<std::string> scopes = split(name, '/');
    return std::ranges::any_of(scopes, [&](const std::string& scope) { return dropped.contains(scope); });
  });
}

void assign_list(Layer& layer, const Hdf5File& file, int generation) {
  const std::string path = "model_weights/" + layer.name;
  const auto group = file.find(path);
  std::vector<std::string> names = group == file.end() ? std::vector<std::string>() : weight_names(group->second);
  Owners owners(layer, generation);
  if (layer.parts.empty()) owners.places.assign(names.size(), &layer);
  const size_t stored = names.size();
  if (stored > owners.places.size()) drop_weights_of(owners.weightless, names);
  for (size_t i = 0; i < owners.places.size(); ++i) {
    Layer& owner = *owners.places[i];
    if (names.size() != owners.places.size()) {
      owner.weights_problem = fmt::format("the file has {} for '{}', whose layers need {}",
                                          counted(int64_t(stored), "weight"), layer.name, owners.places.size());
    } else if (const auto found = file.find(path + "/" + names[i]); found != file.end() && found->second.value) {
      owner.weights.push_back(found->second.value);
    } else {
      owner.weights_problem = fmt::format("the file lacks its weight '{}'", names[i]);
    }
  }
  for (const auto& [repeat, first] : owners.repeats) copy_weights(*repeat, *first);
}

void upgrade_weights_within(Layer& layer) {
  for (Layer& part : layer.parts) upgrade_weights_within(part);
  try {
    upgrade_keras1_weights(layer);
  } catch (const Error& error) {
    layer.weights_problem = fmt::format("its weights do not fit: {}", error.what());
  }
}

}  // namespace

void assign_listed_weights(Layer& model, const Hdf5File& file, int generation) {
  for (Layer& layer : model.parts) assign_list(layer, file, generation);
  if (generation == 1) upgrade_weights_within(model);
}

}  // namespace tract::keras
