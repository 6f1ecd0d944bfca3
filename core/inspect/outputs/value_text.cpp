#include "core/inspect/outputs/value_text.h"

#include <array>
#include <charconv>

#include "core/base/error.h"
#include "core/base/utf8.h"

namespace tract {
namespace {

template <class T>
void append_shortest(std::string& text, T value) {
  std::array<char, 32> digits{};
  text.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr);
}

void append_json_element(std::string& json, const Tensor& tensor, int64_t index) {
  if (tensor.type() == Type::String) return append_json_string(json, tensor.values<std::string>()[index]);
  const size_t start = json.size();
  append_number(json, tensor, index);
  if (tensor.type() == Type::Bool || (json.back() >= '0' && json.back() <= '9')) return;
  json.insert(start, 1, '"');
  json += '"';
}

// It is as deep as the rank.
void append_json_lists(std::string& json, const Tensor& tensor, int axis, int64_t& index) {
  if (axis == tensor.rank()) return append_json_element(json, tensor, index++);
  json += '[';
  for (int64_t i = 0; i < tensor.dim(axis) && tensor.size() > 0; ++i) {
    if (i > 0) json += ',';
    append_json_lists(json, tensor, axis + 1, index);
  }
  json += ']';
}

}  // namespace

void append_number(std::string& text, const Tensor& tensor, int64_t index) {
  const size_t start = text.size();
  switch (tensor.type()) {
    case Type::F32: append_shortest(text, tensor.values<float>()[index]); break;
    case Type::F64: append_shortest(text, tensor.values<double>()[index]); break;
    case Type::I32: append_shortest(text, tensor.values<int32_t>()[index]); break;
    case Type::I64: append_shortest(text, tensor.values<int64_t>()[index]); break;
    default: text += element_text(tensor, index);
  }
  if (std::string_view(text).substr(start) == "-nan") text.erase(start, 1);
}

void append_json_string(std::string& json, std::string_view text) {
  constexpr int32_t kReplacement = 0xfffd, kMaxEscape = 0xffff;
  json += '"';
  while (!text.empty()) {
    const int32_t code = take_character(text);
    if (code == '"' || code == '\\') json += '\\';
    if (code != kBadCharacter && code <= kMaxEscape && is_control(code)) {
      json += code == '\n' ? "\\n" : fmt::format("\\u{:04x}", code);
    } else {
      append_character(json, code == kBadCharacter ? kReplacement : code);
    }
  }
  json += '"';
}

void append_json_values(std::string& json, const Tensor& tensor) {
  int64_t index = 0;
  append_json_lists(json, tensor, tensor.rank() > 0 && tensor.dim(0) == 1 ? 1 : 0, index);
}

}  // namespace tract
