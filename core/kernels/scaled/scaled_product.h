#pragma once

#include "core/kernels/scaled/scaled_weights.h"

namespace tract::kernels {

/// The rows of `product.a` are pixels from `round_inputs`, and its offsets count their floats. Each row's result has
/// the same bits whatever the other rows are, and however many.
void multiply(const Product& product, const ScaledPanels& b);

}  // namespace tract::kernels
