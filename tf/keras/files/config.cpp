#include "tf/keras/files/config.h"

#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "core/base/limits.h"

namespace tract::keras {
namespace {

using Json = nlohmann::json;

/// A nested model takes three levels. Within this, code may recurse over the JSON.
constexpr int kMaxJsonDepth = 4 * kMaxNesting;
/// The JSON of numbers that Python writes as bare words.
constexpr const char* kNumberKey = "tract_number";
/// A parsed value takes up to this many bytes for each of its text.
constexpr size_t kBytesPerJsonByte = 32;

std::string strict_json(std::string_view text) {
  std::string strict;
  size_t copied = 0;
  int depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') {
      for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\';
    } else if (letter == '[' || letter == '{') {
      if (++depth > kMaxJsonDepth) fail("its config is nested more than {} deep", kMaxJsonDepth);
    } else if (letter == ']' || letter == '}') {
      --depth;
    } else if (letter == 'N' || letter == 'I' || letter == '-') {
      for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
        if (!text.substr(at).starts_with(word)) continue;
        strict += fmt::format(R"({}{{"{}":"{}"}})", text.substr(copied, at - copied), kNumberKey, word);
        copied = at + word.size();
        at = copied - 1;
        break;
      }
    }
  }
  return strict.append(text.substr(copied));
}

const Json* member(const Json& object, std::string_view key) {
  const auto found = object.find(key);
  return found == object.end() ? nullptr : &*found;
}

const Json* unwrapped(const Json* value) {
  const Json* kind = member(*value, "class_name");
  const std::string_view name = kind && kind->is_string() ? kind->get_ref<const std::string&>() : std::string_view();
  if (name != "__tuple__" && name != "__numpy__" && name != "__tensor__" && name != "TensorShape") return value;
  const Json* settings = member(*value, "config");
  const Json* inner = settings ? member(*settings, "value") : member(*value, "items");
  return inner ? inner : value;
}

void collect_elements(const Config& value, size_t axis, const Shape& shape, std::vector<Config>& elements) {
  const std::vector<Config> items = value.items();
  if (value.is_list() != (axis < shape.size()) || (value.is_list() && std::ssize(items) != shape[axis]))
    fail("the rows of a constant differ in length");
  if (!value.is_list()) return elements.push_back(value);
  for (const Config& item : items) collect_elements(item, axis + 1, shape, elements);
}

template <class T>
Tensor tensor_of(const Shape& shape, const std::vector<Config>& elements, T (*read)(const Config&)) {
  std::vector<T> values;
  for (const Config& element : elements) values.push_back(read(element));
  return Tensor::of(shape, values);
}

}  // namespace

Config::Config(Json value) : value_(std::make_shared<const Json>(std::move(value))) {}

Config::Config(std::shared_ptr<const Json> value, std::string_view key)
    : value_(value, unwrapped(value.get())), key_(key) {}

Config Config::parse(std::string_view text) {
  require_memory(text.size() * kBytesPerJsonByte, "its config");
  Json value = Json::parse(strict_json(text), nullptr, false);
  if (value.is_discarded()) fail_with_hint("its config is not valid JSON", "copy or save it again");
  return Config(std::move(value));
}

const Json& Config::json() const {
  static const Json null;
  return value_ ? *value_ : null;
}

Config::operator bool() const { return !json().is_null(); }

Config Config::operator[](std::string_view key) const {
  const auto found = json().find(key);
  if (found != json().end()) return {{value_, &*found}, found.key()};
  Config absent;
  absent.key_ = key;
  return absent;
}

bool Config::has(std::string_view key) const { return member(json(), key) != nullptr; }

std::vector<std::string> Config::keys() const {
  std::vector<std::string> keys;
  for (auto entry = json().begin(); is_object() && entry != json().end(); ++entry) keys.push_back(entry.key());
  return keys;
}

std::vector<Config> Config::items() const {
  std::vector<Config> items;
  if (!is_list()) return *this ? std::vector{*this} : items;
  for (const Json& item : json()) items.push_back({{value_, &item}, key_});
  return items;
}

std::vector<Config> Config::leaves() const {
  if (input() || (!is_list() && !is_object())) return {*this};
  std::vector<Config> found;
  for (const Json& inner : json())
    std::ranges::move(Config({value_, &inner}, key_).leaves(), std::back_inserter(found));
  return found;
}

bool Config::is_list() const { return json().is_array(); }
bool Config::is_object() const { return json().is_object(); }
bool Config::is_text() const { return json().is_string(); }
bool Config::is_flag() const { return json().is_boolean(); }
bool Config::is_integer() const { return json().is_number_integer(); }
bool Config::is_number() const { return json().is_number(); }

bool Config::is_true() const {
  if (is_flag()) return json().get<bool>();
  if (is_text()) return !text().empty();
  return json().is_number() ? real() != 0 : !json().empty();
}

bool Config::operator==(std::string_view text) const {
  return is_text() && json().get_ref<const std::string&>() == text;
}

void Config::refuse(std::string_view wanted) const {
  if (!*this) fail("'{}' is missing", key_);
  fail("'{}' should be {}, and is {}", key_, wanted, input() ? "a tensor" : describe());
}

std::string Config::text() const {
  if (!is_text()) refuse("a text");
  return json().get<std::string>();
}

int64_t Config::integer() const {
  if (is_integer()) return json().get<int64_t>();
  const double value = json().is_number() ? real() : 0.5;
  if (value != std::trunc(value) || std::abs(value) > 1e15) refuse("a whole number");
  return int64_t(value);
}

double Config::real() const {
  if (const Config word = (*this)[kNumberKey]) return std::strtod(word.text().c_str(), nullptr);
  if (is_flag()) return is_true();
  if (!json().is_number()) refuse("a number");
  return json().get<double>();
}

Ints Config::ints() const {
  Ints values;
  for (const Config& item : items()) values.push_back(item.integer());
  return values;
}

Tensor Config::tensor() const {
  Shape shape;
  for (Config row = *this; row.is_list(); row = row.json().empty() ? Config() : row.items()[0])
    shape.push_back(int64_t(row.json().size()));
  if (shape.size() > kMaxRank) refuse("of a lower rank");
  std::vector<Config> elements;
  collect_elements(*this, 0, shape, elements);
  if (std::ranges::all_of(elements, &Config::is_integer))
    return tensor_of<int64_t>(shape, elements, [](const Config& element) { return element.integer(); });
  if (elements[0].is_text())
    return tensor_of<std::string>(shape, elements, [](const Config& element) { return element.text(); });
  const Tensor reals = tensor_of<double>(shape, elements, [](const Config& element) { return element.real(); });
  return std::ranges::all_of(elements, &Config::is_flag) ? reals.cast(Type::Bool) : reals;
}

Type Config::type(Type otherwise) const {
  if (!*this) return otherwise;
  // A quantised policy is named as "int8_from_float32", or holds its source's name.
  const Config settings = (*this)["config"];
  std::string name = (settings.is_object() ? settings[settings.has("name") ? "name" : "source_name"]
                      : is_object()        ? settings
                                           : *this)
                         .text();
  if (name.starts_with("mixed_")) name.erase(0, name.find('_') + 1);
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kWords = {
      {{"float", "f"}, {"bfloat", "bf"}, {"int", "i"}, {"uint", "u"}, {"complex", "c"}}};
  for (const auto& [word, letters] : kWords) {
    if (!name.starts_with(word)) continue;
    if (const std::optional<Type> type = parse_type(std::string(letters) + name.substr(word.size()))) return *type;
  }
  if (name != "bool" && name != "string") fail("tract does not support the type '{}'", name);
  return name == "bool" ? Type::Bool : Type::String;
}

std::optional<size_t> Config::input() const {
  const Config position = (*this)[kInputKey];
  return position.is_integer() ? std::optional(size_t(position.integer())) : std::nullopt;
}

std::string Config::describe() const {
  constexpr size_t kMaxShown = 60;
  if (const Config word = (*this)[kNumberKey]) return word.describe();
  const Config name = (*this)["class_name"];
  std::string text = is_text()        ? this->text()
                     : name.is_text() ? name.text()
                                      : json().dump(-1, ' ', true, Json::error_handler_t::replace);
  if (text.size() <= kMaxShown) return text;
  size_t end = kMaxShown;
  while ((text[end] & 0xC0) == 0x80) --end;  // not inside a character
  return text.substr(0, end) + "...";
}

}  // namespace tract::keras
