#pragma once

// The matrix product for rows that are largely zeros, as they are after a ReLU. Each row's other values are marked,
// and only those are multiplied. With finite weights, and no -0 in the bias, every number in the result
// has the bits that `multiply` gives.

#include <cstddef>

#include "core/kernels/matmul.h"

namespace tract::kernels {

/// The scratch memory for products of up to `rows` rows, or 0 if skipping zeros can never pay with this layout.
size_t sparse_scratch_floats(const PanelLayout& layout, size_t taps, size_t rows);

/// An estimate, from a few rows, of how much faster `multiply_skipping_zeros` would be than `multiply`.
float speed_up_by_skipping(const Product& product, const PanelLayout& layout);

/// Like `multiply`, for one batch and a finite `b`. It looks at a few rows, and skips zeros if they are many.
void multiply_skipping_zeros(const Product& product, const Panels& b, float* scratch);

}  // namespace tract::kernels
