#pragma once

#include "core/graph/attribute.h"

namespace tract {

/// An attribute as it is shown to people. Types, shapes, tensors and functions are given as text.
struct ShownAttribute {
  std::string name;
  AttributeValue value;
  /// Whether it tells a reader nothing new: a usual default, or a type or a count that the tensors show anyway.
  bool is_routine = false;
};

}  // namespace tract
