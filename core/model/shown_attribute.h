#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace tract {

/// An attribute as it is shown to people. Types, shapes, tensors and functions are given as text.
struct ShownAttribute {
  using Value = std::variant<bool, int64_t, float, std::string>;

  /// "[1,2,2,1]", "SAME".
  std::string text() const;

  std::string name;
  std::vector<Value> values;
  bool is_list = false;
  /// Whether it tells a reader nothing new: a usual default, or a type or a count that the tensors show anyway.
  bool is_routine = false;
};

}  // namespace tract
