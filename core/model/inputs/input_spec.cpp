#include "core/model/inputs/input_spec.h"

#include <algorithm>
#include <cctype>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/parse.h"
#include "core/ops/copy.h"

namespace tract {
namespace {

// Commas inside brackets belong to a dim such as max(N,1).
std::vector<std::string> split_dims(std::string_view text) {
  std::vector<std::string> parts;
  for (const std::string& piece : split(text, ',')) {
    const bool is_open =
        !parts.empty() && std::ranges::count(parts.back(), '(') > std::ranges::count(parts.back(), ')');
    if (is_open) {
      parts.back() += "," + piece;
    } else {
      parts.push_back(piece);
    }
  }
  if (parts.size() > 1) return parts;
  // 1x224x224x3xf32, unless the x is part of a symbol's name.
  const std::vector<std::string> factors = split(text, 'x');
  const auto is_factor = [](const std::string& part) {
    return parse_type(part) || part == "_" || part == "?" || (!part.empty() && std::isdigit(uint8_t(part[0]))) ||
           (part.size() == 1 && std::isupper(uint8_t(part[0])));
  };
  return std::ranges::all_of(factors, is_factor) ? factors : parts;
}

std::string trimmed(const std::string& text) {
  const size_t first = text.find_first_not_of(' ');
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(' ') - first + 1);
}

Fact parse_fact(std::string_view text) {
  std::vector<std::string> parts = text.empty() ? std::vector<std::string>{} : split_dims(text);
  Fact fact(parts.empty() ? std::nullopt : parse_type(trimmed(parts.back())), Dims{});
  if (fact.type) parts.pop_back();
  if (parts.size() > kMaxRank) fail<UsageError>("it has {} dims, and the limit is {}", parts.size(), kMaxRank);
  for (const std::string& part : parts) {
    const std::string word = trimmed(part);
    for (const char* prefix : {"float", "int", "uint", "double"}) {
      if (word.starts_with(prefix) &&
          word.find_first_not_of("0123456789", std::string_view(prefix).size()) == word.npos) {
        fail<UsageError>("'{}' is not a type: types are spelt f32, i64, u8, bool and so on", word);
      }
    }
    if (parse_type(word)) fail<UsageError>("the type '{}' must come last", word);
    if (fact.shape->emplace_back(Dim::parse(word)).is_at_most(-1)) {
      fail<UsageError>("the dim {} is negative; write _ for an unknown one", word);
    }
  }
  return fact;
}

// What stands before "=" is an input's name, unless it can only be meant as dims or a type.
bool is_bare_name(const std::string& text) {
  if (text.ends_with(":0")) return true;  // TensorFlow's name for a tensor: a shape with no elements takes no values
  const std::string word = trimmed(text);
  return word.find_first_not_of("0123456789") != word.npos && word.find(':') == word.npos && word != "_" &&
         word != "?" && !parse_type(word) && split_dims(word).size() == 1;
}

// The last open dim takes what the others leave of the values. An open batch before it is 1.
Shape shape_for_values(int64_t count, const Fact& fact) {
  if (!fact.shape) return count == 1 ? Shape{} : Shape{count};
  Shape shape;
  std::vector<int> open;
  for (const Dim& dim : *fact.shape) {
    if (!dim.integer()) open.push_back(int(shape.size()));
    shape.push_back(dim.integer().value_or(1));
  }
  const int64_t fixed = volume(shape);
  if (count == 1 || count == fixed) return shape;
  if (open.empty() || fixed == 0 || count % fixed != 0)
    fail<UsageError>("{} values do not fit {}", count, fact.to_string());
  const bool has_open_batch =
      open.size() == 2 && open[0] == 0 && !(fact.dim(0).is_known() && fact.dim(0) == fact.dim(open[1]));
  if (open.size() > 1 && !has_open_batch) {
    fail_with_hint<UsageError>(fmt::format("{} values fit {} in more than one way", count, fact.to_string()),
                               "give the shape with them, as in -i name:2,3=1,2,3,4,5,6");
  }
  shape[open.back()] = count / fixed;
  return shape;
}

Tensor parse_value(const std::string& word, Type type) {
  if (type == Type::String) return Tensor::scalar(word);
  const std::string text = trimmed(word);
  if (is_float(type) || is_complex(type)) return Tensor::scalar(parse_real(text)).cast(type);
  const bool is_true = text == "true" || text == "True", is_false = text == "false" || text == "False";
  const Tensor exact = Tensor::scalar<int64_t>(is_true || is_false ? is_true : parse_integer(text));
  Tensor value = exact.cast(type);
  if (value.doubles() != exact.doubles()) fail<UsageError>("{} does not fit the type {}", text, name_of(type));
  return value;
}

}  // namespace

InputSpec parse_input_spec(const std::string& text) {
  InputSpec spec{text};
  const size_t mark = std::min(text.find_first_of("@="), text.size());
  if (mark < text.size() && text[mark] == '=' && is_bare_name(text.substr(0, mark)))
    return {.text = text, .name = trimmed(text.substr(0, mark)), .values = text.substr(mark + 1)};
  const size_t colon = mark == 0 ? std::string::npos : text.rfind(':', mark - 1);
  if (colon != std::string::npos) spec.name = text.substr(0, colon);
  const std::string dims = text.substr(colon + 1, mark - (colon + 1));
  try {
    if (mark < text.size()) (text[mark] == '@' ? spec.file : spec.values) = text.substr(mark + 1);
    if (spec.file && !dims.empty()) fail<UsageError>("a file is given as name:@file");
    if (mark == text.size() || !dims.empty()) spec.fact = parse_fact(dims);
  } catch (const Error& error) {
    fail_with_hint<UsageError>(fmt::format("invalid input spec '{}': {}", text, error.what()),
                               "specs look like x:1,224,224,3,f32 or x:N,_,f32 or x:@file.npy");
  }
  return spec;
}

Tensor parse_values(const std::string& text, const Fact& fact) {
  if (!fact.type) fail<UsageError>("the type of '{}' is unknown; give it as in -i name:2,f32=1,2", text);
  const bool is_one_string = fact.type == Type::String && fact.size().integer() == 1;
  const std::vector<std::string> words = is_one_string ? std::vector{text} : split(text, ',');
  const auto count = int64_t(words.size());
  Tensor values(*fact.type, {count});
  for (int64_t i = 0; i < count; ++i) copy_elements(values, i, parse_value(words[i], *fact.type), 0, 1);
  const Shape shape = shape_for_values(count, fact);
  return count == 1 ? ops::broadcast_to(values.reshaped({}), shape) : values.reshaped(shape);
}

}  // namespace tract
