#include "core/graph/attribute.h"

#include <algorithm>
#include <bit>

#include "core/base/error.h"

namespace tract {
namespace {

using Element = AttributeValue::Element;

template <class T>
std::string text_of(const T& value) {
  return fmt::format("{}", value);
}
std::string text_of(Type type) { return std::string(name_of(type)); }

bool same_elements(const Element& a, const Element& b) {
  if (a.index() != b.index()) return false;
  if (const auto* real = std::get_if<float>(&a)) {
    return std::bit_cast<uint32_t>(*real) == std::bit_cast<uint32_t>(std::get<float>(b));
  }
  if (const auto* real = std::get_if<double>(&a)) {
    return std::bit_cast<uint64_t>(*real) == std::bit_cast<uint64_t>(std::get<double>(b));
  }
  return a == b;
}

}  // namespace

AttributeValue::AttributeValue(Element element) { elements_.push_back(std::move(element)); }
AttributeValue::AttributeValue(bool flag) : AttributeValue(Element(flag)) {}
AttributeValue::AttributeValue(float real) : AttributeValue(Element(real)) {}
AttributeValue::AttributeValue(double real) : AttributeValue(Element(real)) {}
AttributeValue::AttributeValue(Type type) : AttributeValue(Element(type)) {}
AttributeValue::AttributeValue(const char* text) : AttributeValue(std::string(text)) {}
AttributeValue::AttributeValue(std::string_view text) : AttributeValue(std::string(text)) {}
AttributeValue::AttributeValue(std::string text) : AttributeValue(Element(std::move(text))) {}

std::string AttributeValue::text() const {
  std::string all;
  for (const Element& element : elements_) {
    if (&element != elements_.data()) all += ',';
    all += std::visit([](const auto& value) { return text_of(value); }, element);
  }
  return is_list_ ? "[" + all + "]" : all;
}

AttributeValue AttributeValue::hidden() && {
  is_hidden_ = true;
  return std::move(*this);
}

bool AttributeValue::operator==(const AttributeValue& other) const {
  return is_list_ == other.is_list_ && std::ranges::equal(elements_, other.elements_, same_elements);
}

Attribute::Attribute(std::string name, AttributeValue value) : name(std::move(name)), value(std::move(value)) {}

Attributes visible(Attributes attributes) {
  std::erase_if(attributes, [](const Attribute& attribute) { return attribute.value.is_hidden(); });
  return attributes;
}

Attributes joined(Attributes first, const Attributes& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace tract
