#pragma once

#include "core/kernels/matmul.h"

namespace tract::kernels {

/// y = scale * (x b), for a dense row `x`. It reads `b` once, where it lies, which is faster than packing it for one
/// use.
void multiply_vector(const float* x, const Matrix& b, float scale, float* y);

}  // namespace tract::kernels
