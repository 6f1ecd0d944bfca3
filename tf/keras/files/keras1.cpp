#include "tf/keras/files/keras1.h"

#include <nlohmann/json.hpp>

#include "core/graph/infer.h"
#include "core/ops/array/join.h"
#include "core/ops/array/layout.h"

namespace tract::keras {
namespace {

using Json = nlohmann::json;
using Renaming = std::pair<std::string_view, std::string_view>;

constexpr Renaming kClasses[] = {{"Convolution1D", "Conv1D"},       {"Convolution2D", "Conv2D"},
                                 {"Convolution3D", "Conv3D"},       {"AtrousConvolution1D", "Conv1D"},
                                 {"AtrousConvolution2D", "Conv2D"}, {"SeparableConvolution2D", "SeparableConv2D"},
                                 {"TimeDistributedDense", "Dense"}};

constexpr Renaming kMergeModes[] = {{"sum", "Add"}, {"mul", "Multiply"},       {"ave", "Average"},
                                    {"dot", "Dot"}, {"concat", "Concatenate"}, {"max", "Maximum"}};

/// Those with no new name only matter in training, or repeat what the input's shape says.
constexpr Renaming kKeys[] = {{"nb_filter", "filters"},
                              {"filter_length", "kernel_size"},
                              {"subsample", "strides"},
                              {"subsample_length", "strides"},
                              {"stride", "strides"},
                              {"border_mode", "padding"},
                              {"atrous_rate", "dilation_rate"},
                              {"bias", "use_bias"},
                              {"pool_length", "pool_size"},
                              {"length", "size"},
                              {"inner_activation", "recurrent_activation"},
                              {"p", "rate"},
                              {"sigma", "stddev"},
                              {"input_dtype", ""},
                              {"init", ""},
                              {"inner_init", ""},
                              {"forget_bias_init", ""},
                              {"consume_less", ""},
                              {"dropout_W", ""},
                              {"dropout_U", ""}};

void rename(Json& config, std::string_view key, std::string_view to) {
  const auto found = config.find(key);
  if (found == config.end()) return;
  const Json value = *found;
  config.erase(found);
  if (!to.empty()) config[std::string(to)] = value;
}

void upgrade_merge(Layer& layer, Json& config) {
  for (const auto& [mode, kind] : kMergeModes) {
    if (layer.stored_config["mode"] == mode) layer.class_name = kind;
  }
  rename(config, "concat_axis", layer.class_name == "Concatenate" ? "axis" : "");
  rename(config, "dot_axes", layer.class_name == "Dot" ? "axes" : "");
  for (const char* key : {"mode", "mode_type", "output_shape", "output_shape_type", "output_mask_type"})
    config.erase(key);
}

Tensor transposed(const Tensor& weights, const Ints& order) {
  return evaluate(ops::Transpose(), {weights, Tensor::of<int64_t>({std::ssize(order)}, order)})[0];
}

// From (input, recurrent, bias) for each gate, to three weights with the gates side by side.
void join_gates(Tensors& weights, const std::vector<size_t>& order) {
  if (weights.size() != 3 * order.size()) return;
  Tensors joined;
  for (size_t kind = 0; kind < 3; ++kind) {
    Tensors parts;
    for (const size_t gate : order) parts.push_back(weights[3 * gate + kind]);
    parts.push_back(Tensor::scalar<int32_t>(-1));
    joined.push_back(evaluate(ops::Concat(), parts)[0]);
  }
  weights = std::move(joined);
}

}  // namespace

void upgrade_keras1_config(Layer& layer) {
  if (!layer.config.is_object() || layer.class_name == "Model" || layer.is_model()) return;
  const Config& old = layer.stored_config;
  Json config = old.json();
  for (const auto& [kind, to] : kClasses) {
    if (layer.stored_class == kind) layer.class_name = to;
  }
  if (layer.class_name == "InputLayer") rename(config, "input_dtype", "dtype");
  if (layer.class_name == "Merge") upgrade_merge(layer, config);
  if (layer.class_name != "Embedding") rename(config, "output_dim", "units");
  for (const auto& [key, to] : kKeys) rename(config, key, to);
  for (const char* key : {"nb_row", "nb_col", "kernel_dim1", "kernel_dim2", "kernel_dim3"}) {
    if (!old[key]) continue;
    if (!config["kernel_size"].is_array()) config["kernel_size"] = Json::array();
    config["kernel_size"].push_back(old[key].json());
    config.erase(key);
  }
  config.erase("dim_ordering");
  if (old["dim_ordering"] == "th") config["data_format"] = "channels_first";
  // The other modes take the statistics of the input.
  if (layer.class_name == "BatchNormalization" && !old["mode"].is_true()) config.erase("mode");
  if (const std::vector<Config> sides = old["padding"].items();
      layer.class_name == "ZeroPadding2D" && sides.size() == 4)
    config["padding"] = {Json::array({sides[0].json(), sides[1].json()}),
                         Json::array({sides[2].json(), sides[3].json()})};
  layer.config = Config(std::move(config));
}

void upgrade_keras1_weights(Layer& layer) {
  Tensors& weights = layer.weights;
  if (layer.class_name == "LSTM") join_gates(weights, {0, 2, 1, 3});  // stored as input, candidate, forget, output
  if (layer.class_name == "GRU") join_gates(weights, {0, 1, 2});
  if (weights.empty() || !layer.class_name.starts_with("Conv")) return;
  Tensor& kernel = weights[0];
  const bool has_filters_first = layer.config["data_format"] == "channels_first";
  if (layer.class_name == "Conv1D" && kernel.rank() == 4) {
    // Early releases have [out, in, length, 1], and later ones [length, 1, in, out].
    if (kernel.dim(0) != layer.config["kernel_size"].integer() || kernel.dim(1) != 1 ||
        kernel.dim(3) != layer.config["filters"].integer()) {
      kernel = transposed(kernel, {2, 3, 1, 0});
    }
    if (kernel.dim(1) == 1) kernel = kernel.reshaped({kernel.dim(0), kernel.dim(2), kernel.dim(3)});
  } else if (has_filters_first && (kernel.rank() == 4 || kernel.rank() == 5)) {
    kernel = transposed(kernel, kernel.rank() == 4 ? Ints{2, 3, 1, 0} : Ints{2, 3, 4, 1, 0});
  }
}

}  // namespace tract::keras
