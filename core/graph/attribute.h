#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "core/tensor/type.h"

namespace tract {

/// A flag, an integer, a real number, a type or a text; or a list of those.
class AttributeValue {
 public:
  using Element = std::variant<bool, int64_t, float, double, Type, std::string>;

  template <std::integral T>
  AttributeValue(T integer) : AttributeValue(Element(int64_t(integer))) {}
  AttributeValue(bool flag);
  AttributeValue(float real);
  AttributeValue(double real);
  AttributeValue(Type type);
  AttributeValue(const char* text);
  AttributeValue(std::string_view text);
  AttributeValue(std::string text);
  template <class T>
  AttributeValue(const std::vector<T>& list) : elements_(list.begin(), list.end()), is_list_(true) {}
  explicit AttributeValue(Element element);

  bool is_list() const { return is_list_; }
  /// One, unless it is a list.
  const std::vector<Element>& elements() const { return elements_; }
  /// "true", "0.5", "f32", "same", "[1,2,2,1]".
  std::string text() const;

  /// The same value, for an attribute that tells ops apart but would only clutter a listing.
  AttributeValue hidden() &&;
  bool is_hidden() const { return is_hidden_; }

  /// Real numbers are compared bit for bit: 0 differs from -0, and a NaN equals itself.
  bool operator==(const AttributeValue& other) const;

 private:
  std::vector<Element> elements_;
  bool is_list_ = false;
  bool is_hidden_ = false;
};

/// A setting of an op: `{"axis", 1}`.
struct Attribute {
  Attribute(std::string name, AttributeValue value);
  bool operator==(const Attribute&) const = default;

  std::string name;
  AttributeValue value;
};
using Attributes = std::vector<Attribute>;

/// Those that listings show.
Attributes visible(Attributes attributes);
/// `first`, and then `second`.
Attributes joined(Attributes first, const Attributes& second);

}  // namespace tract
