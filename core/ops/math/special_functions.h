#pragma once

#include <span>
#include <string_view>

#include "core/graph/op.h"

// Functions of statistics and signal processing that take hundreds of operations an element, so gain nothing from
// being fused. Operands are broadcast.
namespace tract::ops {

struct SpecialFunction {
  const char* name;
  int operands;
  double (*compute)(const double* operands);
};

std::span<const SpecialFunction> special_functions();
OpPtr special_function(const SpecialFunction& function);

}  // namespace tract::ops
