#pragma once

#include "core/ops/define.h"

// QuantizedMatMul and QuantizedConv2D: (x, weights, the bounds of x, the bounds of the weights) -> (sums, bounds).
namespace tract::ops {

/// That op, run by the integer kernel of `product` whenever both ranges hold zero.
OpPtr with_integer_kernel(Definition definition, OpPtr product);

/// Fills in the bounds of the sums.
void give_product_range(const Tensors& in, Tensors& out);

}  // namespace tract::ops
