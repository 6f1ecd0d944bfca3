#pragma once

#include "core/facts/fact.h"

namespace tract::test {

/// Writes a text GraphDef, for tests that start from a file.
///
///     GraphText().input("x", "N,3").constant("w", weights).node("y", "MatMul", {"x", "w"}, flag("transpose_b")).text()
class GraphText {
 public:
  /// `dims` such as "1,?,3"; a dim that is no integer is unknown, and "..." is an unknown rank.
  GraphText& input(const std::string& name, const std::string& dims, Type type = Type::F32);
  GraphText& constant(const std::string& name, const Tensor& value);
  /// `attributes` is a sum of the functions below.
  GraphText& node(const std::string& name, const std::string& op, const std::vector<std::string>& inputs,
                  const std::string& attributes = {});

  std::string text() const { return text_ + "versions { producer: 1000 }\n"; }

 private:
  std::string text_;
};

/// `value` in the text format of an AttrValue: "i: 3".
std::string attribute(const std::string& name, const std::string& value);
std::string flag(const std::string& name, bool value = true);
std::string int_attribute(const std::string& name, int64_t value);
std::string float_attribute(const std::string& name, double value);
std::string text_attribute(const std::string& name, const std::string& value);
std::string type_attribute(const std::string& name, Type type);
std::string list_attribute(const std::string& name, const Ints& values);

}  // namespace tract::test
