#pragma once

// The types and the plain evaluation of the rows of core/kernels/element_table.h.

#include "core/ops/math/functions.h"
#include "core/tensor/tensor.h"

namespace tract::ops {

bool is_defined_for(kernels::ElementFn fn, Type type);

/// result = fn(x, y) for a type that is not a string. Each operand has one element, or as many as the result.
/// A function that reads no `y` may be given no value for it.
void evaluate_function(kernels::ElementFn fn, const Tensor& x, const Tensor& y, Tensor& result);

}  // namespace tract::ops
