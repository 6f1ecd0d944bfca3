#include "app/cli/render/json.h"

#include <algorithm>
#include <cmath>

#include "tract/text.h"

namespace tract::app {

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json real_json(double value) {
  return std::isfinite(value) ? Json(value) : Json(std::isnan(value) ? "nan" : value > 0 ? "inf" : "-inf");
}

Json dim_json(const Dim& dim) {
  return dim.integer() ? Json(*dim.integer()) : dim.is_known() ? Json(dim.to_string()) : Json();
}

void add_fact(Json& object, const Fact& fact) {
  object["type"] = fact.type ? Json(name_of(*fact.type)) : Json();
  Json& shape = object["shape"] = fact.shape ? Json::array() : Json();
  for (int axis = 0; axis < fact.rank().value_or(0); ++axis) shape.push_back(dim_json(fact.dim(axis)));
}

Json tensor_json(const std::string& name, const Fact& fact) {
  Json object = Json::object();
  object["name"] = name;
  add_fact(object, fact);
  return object;
}

Json values_json(const Tensor& tensor, int64_t limit) {
  Json values = Json::array();
  for (int64_t i = 0; i < std::min(limit, tensor.size()); ++i) {
    if (tensor.type() == Type::String) {
      values.push_back(tensor.values<std::string>()[i]);
      continue;
    }
    const std::string text = element_text(tensor, i);
    Json value = Json::parse(text, nullptr, false);
    values.push_back(value.is_discarded() ? Json(text == "-nan" ? "nan" : text) : std::move(value));
  }
  return values;
}

std::string json_text(const Json& document) {
  const std::string raw = document.dump(-1, ' ', false, Json::error_handler_t::replace);
  // JSON itself escapes only the C0 controls. The others can stand only inside strings, where an escape means the same.
  const auto may_be_control = [](unsigned char byte) { return byte > '~'; };
  std::string text;
  text.reserve(raw.size() + 1);
  for (std::string_view rest = raw;;) {
    const size_t plain = std::ranges::find_if(rest, may_be_control) - rest.begin();
    text += rest.substr(0, plain);
    rest.remove_prefix(plain);
    if (rest.empty()) break;
    const int32_t code = take_character(rest);
    std::string character;
    append_character(character, code);
    if (is_control(code)) {
      const std::string quoted = Json(character).dump(-1, ' ', true);
      character = quoted.substr(1, quoted.size() - 2);
    }
    text += character;
  }
  text += '\n';
  return text;
}

}  // namespace tract::app
