#include "tf/keras/shown_options.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"
#include "tf/keras/functions/operands.h"

namespace tract::keras {
namespace {

// As Python writes it: ":", "1:", "::2", "...", "None" or "-1".
std::string subscript_text(const Config& entry) {
  const auto text = [](const Config& bound) { return bound ? bound.describe() : std::string(); };
  if (const Config bounds = slice_bounds(entry))
    return text(bounds["start"]) + ":" + text(bounds["stop"]) + (bounds["step"] ? ":" + text(bounds["step"]) : "");
  return is_ellipsis(entry) ? "..." : entry ? entry.describe() : "None";
}

AttributeValue shown_value(const Config& value) {
  if (std::ranges::any_of(value.items(), [](const Config& item) { return slice_bounds(item) || is_ellipsis(item); })) {
    std::vector<std::string> entries;
    for (const Config& entry : value.items()) entries.push_back(subscript_text(entry));
    return "[" + join(entries, ",") + "]";
  }
  if (value.is_flag()) return value.is_true();
  if (value.is_integer()) return value.integer();
  if (value.is_number()) return value.real();
  if (value.is_list() && std::ranges::all_of(value.items(), &Config::is_integer)) return value.ints();
  const Config policy = value["config"]["name"];
  return (value["class_name"].describe().ends_with("Policy") && policy ? policy : value).describe();
}

// A usual default, something that the shapes show anyway, or something that only training uses.
bool is_routine(std::string_view key, const Config& value) {
  constexpr std::string_view kEndings[] = {"initializer",  "regularizer", "constraint", "init",
                                           "momentum",     "_shape",      "dtype",      "dropout",
                                           "_forget_bias", "dropout_U",   "dropout_W"};
  constexpr std::string_view kKeys[] = {"trainable",    "seed",           "input_dim", "input_length",
                                        "consume_less", "implementation", "node_def",  "constants"};
  constexpr std::string_view kValues[] = {"linear", "channels_last", "tf", "valid"};
  if (key == "target_shape") return false;
  if (key == "use_bias" || key == "bias" || key == "center" || (key == "scale" && value.is_flag()))
    return value.is_true();
  if (key == "strides" || key == "dilation_rate" || key == "groups" || key == "depth_multiplier" || key == "subsample")
    return std::ranges::all_of(value.items(),
                               [](const Config& item) { return item.is_integer() && item.integer() == 1; });
  return (value.is_flag() && !value.is_true()) || std::ranges::count(kKeys, key) > 0 ||
         std::ranges::any_of(kEndings, [&](std::string_view ending) { return key.ends_with(ending); }) ||
         std::ranges::any_of(kValues, [&](std::string_view text) { return value == text; });
}

bool is_constant(const Config& value) {
  return value && std::ranges::none_of(value.leaves(), [](const Config& leaf) { return leaf.input().has_value(); });
}

void add_options(const Config& options, const std::string& prefix, std::vector<ShownAttribute>& shown) {
  for (const std::string& key : options.keys()) {
    const Config value = options[key];
    if (key != "name" && is_constant(value))
      shown.push_back({prefix + key, shown_value(value), is_routine(key, value)});
  }
}

}  // namespace

std::vector<ShownAttribute> shown_options(const Layer& layer, const Call& call) {
  std::vector<ShownAttribute> shown;
  if (layer.is_model()) return {{"layers", layer.parts.size()}};
  add_options(layer.stored_config, "", shown);
  // Its function is bytecode.
  if (layer.class_name == "Lambda")
    std::erase_if(shown, [](const ShownAttribute& option) { return option.name == "function"; });
  if (layer.stored_config.has("layer") && !layer.parts.empty() && !layer.parts[0].is_model())
    add_options(layer.parts[0].stored_config, "layer.", shown);
  const std::vector<Config> arguments = call.arguments.items();
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (is_constant(arguments[i])) shown.push_back({fmt::format("argument_{}", i), shown_value(arguments[i])});
  }
  add_options(call.keywords, "", shown);
  return shown;
}

}  // namespace tract::keras
