#include "core/ops/text/message.h"

#include <cstdlib>

#include "core/base/limits.h"
#include "core/ops/define.h"

namespace tract::ops {
namespace {

// As a C literal, but bytes past ASCII stay as they are.
std::string string_literal(std::string_view bytes) {
  constexpr std::string_view kSpecial = "\n\r\t\"'\\", kLetters = "nrt\"'\\";
  std::string text = "\"";
  for (const char c : bytes) {
    if (const size_t special = kSpecial.find(c); special != kSpecial.npos) {
      text.append({'\\', kLetters[special]});
    } else {
      text += uint8_t(c) < 0x20 || c == 0x7f ? fmt::format("\\{:03o}", int(c)) : std::string(1, c);
    }
  }
  return text + '"';
}

// With the digits that the type always holds, or if those are too few, with enough to read it back.
std::string float_literal(double value, bool is_wide) {
  std::string text = fmt::format("{:.{}g}", value, is_wide ? 15 : 6);
  const double read = is_wide ? std::strtod(text.c_str(), nullptr) : std::strtof(text.c_str(), nullptr);
  return read == value ? text : fmt::format("{:.{}g}", value, is_wide ? 17 : 9);
}

std::string element_literal(const Tensor& x, int64_t index) {
  Tensor element(x.type(), {});
  copy_elements(element, 0, x, index, 1);
  if (x.type() == Type::String) return string_literal(element.values<std::string>()[0]);
  if (x.type() == Type::U64) return std::to_string(element.values<uint64_t>()[0]);
  if (is_float(x.type())) return float_literal(element.doubles()[0], x.type() == Type::F64);
  return is_complex(x.type()) || !is_plain(x.type()) ? "?" : std::to_string(element.ints()[0]);
}

// Appends the part of `x` under one index of the axes before `axis`, whose row-major position is `index`.
void append_part(std::string& text, const Tensor& x, int axis, int64_t index, int64_t edge_items) {
  require_memory(text.size(), "its text");
  if (axis == x.rank()) {
    text += element_literal(x, index);
    return;
  }
  const int64_t length = x.dim(axis);
  const bool is_cut = edge_items >= 0 && length - edge_items > edge_items;
  const std::string gap = axis + 1 == x.rank() ? " " : std::string(x.rank() - axis - 1, '\n').append(axis + 1, ' ');
  text += '[';
  for (int64_t i = 0; i < length; ++i) {
    if (i > 0 || (is_cut && edge_items == 0)) text += gap;
    if (is_cut && i == edge_items) {
      text += "...";
      i = length - edge_items - 1;
    } else {
      append_part(text, x, axis + 1, index * length + i, edge_items);
    }
  }
  text += ']';
}

}  // namespace

OpPtr format_message(std::string text, std::string placeholder, int64_t edge_items) {
  if (placeholder.empty()) fail("its placeholder is empty");
  std::vector<std::string> parts;
  for (size_t begin = 0, end = 0; end != text.npos; begin = end + placeholder.size()) {
    end = text.find(placeholder, begin);
    parts.push_back(text.substr(begin, end - begin));
  }
  const auto rules = [count = parts.size() - 1](Solver& s, Ports in, Ports out) {
    if (in.size() != count) fail("it has {} inputs for {} placeholders", in.size(), count);
    expect(s, out[0], Type::String, {});
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    std::string message = parts[0];
    for (size_t i = 0; i < in.size(); ++i) {
      append_part(message, in[i], 0, 0, in[i].size() == 0 ? 0 : edge_items);
      message += parts[i + 1];
    }
    out[0].mutable_values<std::string>()[0] = std::move(message);
  };
  return define({.name = "StringFormat",
                 .attributes = {{"template", text}, {"placeholder", placeholder}, {"summarize", edge_items}},
                 .rules = rules,
                 .eval = eval});
}

}  // namespace tract::ops
