#include "tf/keras/files/op_layer.h"

#include <cctype>
#include <nlohmann/json.hpp>

#include "core/base/parse.h"

namespace tract::keras {
namespace {

using Json = nlohmann::json;

// Protobuf's JSON has 64-bit integers as text.
Json attribute_integer(const Config& value) {
  return value.is_text() ? parse_integer(value.text(), INT64_MIN) : value.integer();
}

Json attribute_value(const Config& attribute) {
  if (attribute["i"]) return attribute_integer(attribute["i"]);
  if (attribute["type"]) {
    std::string name = attribute["type"].text().substr(std::min<size_t>(3, attribute["type"].text().size()));
    for (char& letter : name) letter = char(std::tolower(uint8_t(letter)));
    return name == "float" ? "float32" : name == "double" ? "float64" : name == "half" ? "float16" : name;
  }
  if (attribute.has("list")) {
    Json list = Json::array();
    for (const Config& item : attribute["list"]["i"].items()) list.push_back(attribute_integer(item));
    return list;
  }
  return attribute.leaves().empty() ? Json() : attribute.leaves()[0].json();
}

}  // namespace

void name_op_as_function(Layer& layer) {
  layer.config = Config(Json{{"function", layer.stored_config["node_def"]["op"].text()}});
}

void spell_out_op_call(const Layer& layer, Call& call) {
  const Config constants = layer.stored_config["constants"], attributes = layer.stored_config["node_def"]["attr"];
  const std::vector<Config> tensors = call.arguments.leaves();
  Json arguments = Json::array(), keywords = Json::object();
  for (size_t next = 0; constants.has(std::to_string(arguments.size())) || next < tensors.size();) {
    const std::string position = std::to_string(arguments.size());
    arguments.push_back((constants.has(position) ? constants[position] : tensors[next++]).json());
  }
  // Attributes with a capital letter are types and counts that follow from the inputs.
  for (const std::string& key : attributes.keys()) {
    if (key == "DstT" || std::islower(uint8_t(key[0]))) keywords[key] = attribute_value(attributes[key]);
  }
  call.arguments = Config(std::move(arguments));
  call.keywords = Config(std::move(keywords));
}

}  // namespace tract::keras
