#include "test/support/graph_text.h"

#include <array>
#include <cctype>

#include "core/base/error.h"

namespace tract::test {
namespace {

std::string quoted_bytes(std::string_view bytes) {
  std::string text = "\"";
  for (const unsigned char byte : bytes)
    text += std::isalnum(byte) ? std::string(1, char(byte)) : fmt::format("\\{:03o}", byte);
  return text + "\"";
}

const char* type_text(Type type) {
  return std::array{"DT_BOOL",      "DT_HALF",       "DT_BFLOAT16", "DT_FLOAT",  "DT_DOUBLE", "DT_INT8",
                    "DT_INT16",     "DT_INT32",      "DT_INT64",    "DT_UINT8",  "DT_UINT16", "DT_UINT32",
                    "DT_UINT64",    "DT_QINT8",      "DT_QINT16",   "DT_QINT32", "DT_QUINT8", "DT_QUINT16",
                    "DT_COMPLEX64", "DT_COMPLEX128", "DT_STRING",   "DT_VARIANT"}[size_t(type)];
}

}  // namespace

GraphText& GraphText::input(const std::string& name, const std::string& dims, Type type) {
  std::string shape = dims == "..." ? "unknown_rank: true" : "";
  for (size_t at = 0; dims != "..." && at < dims.size(); at = std::min(dims.find(',', at), dims.size()) + 1) {
    shape += fmt::format("dim {{ size: {} }} ", std::isdigit(dims[at]) ? std::stoll(dims.substr(at)) : -1);
  }
  return node(name, "Placeholder", {}, type_attribute("dtype", type) + attribute("shape", "shape { " + shape + "}"));
}

GraphText& GraphText::constant(const std::string& name, const Tensor& value) {
  std::string tensor = fmt::format("tensor {{ dtype: {} tensor_shape {{ ", type_text(value.type()));
  for (const int64_t dim : value.shape()) tensor += fmt::format("dim {{ size: {} }} ", dim);
  tensor += "} ";
  if (value.type() == Type::String) {
    for (const std::string& text : value.values<std::string>()) tensor += "string_val: " + quoted_bytes(text) + " ";
  } else {
    tensor += "tensor_content: " + quoted_bytes({reinterpret_cast<const char*>(value.data()), value.byte_size()});
  }
  return node(name, "Const", {}, type_attribute("dtype", value.type()) + attribute("value", tensor + " }"));
}

GraphText& GraphText::node(const std::string& name, const std::string& op, const std::vector<std::string>& inputs,
                           const std::string& attributes) {
  text_ += fmt::format("node {{ name: {} op: {} ", quoted_bytes(name), quoted_bytes(op));
  for (const std::string& input : inputs) text_ += "input: " + quoted_bytes(input) + " ";
  text_ += attributes + "}\n";
  return *this;
}

std::string attribute(const std::string& name, const std::string& value) {
  return fmt::format("attr {{ key: \"{}\" value {{ {} }} }} ", name, value);
}

std::string flag(const std::string& name, bool value) { return attribute(name, fmt::format("b: {}", value)); }

std::string int_attribute(const std::string& name, int64_t value) {
  return attribute(name, fmt::format("i: {}", value));
}

std::string float_attribute(const std::string& name, double value) {
  return attribute(name, fmt::format("f: {}", value));
}

std::string text_attribute(const std::string& name, const std::string& value) {
  return attribute(name, "s: " + quoted_bytes(value));
}

std::string type_attribute(const std::string& name, Type type) {
  return attribute(name, fmt::format("type: {}", type_text(type)));
}

std::string list_attribute(const std::string& name, const Ints& values) {
  return attribute(name, "list { i: " + to_string(values) + " }");
}

}  // namespace tract::test
