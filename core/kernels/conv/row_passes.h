#pragma once

// Small passes that bring pixels into the form in which a product reads them.

#include <cstddef>

#include "core/kernels/conv/epilogue.h"
#include "core/kernels/isa.h"

namespace tract::kernels {

void copy_pixels(Isa isa, Pixels from, size_t count, size_t channels, float* to, size_t to_stride);

/// Multiplies each channel by its factor, and writes the pixels densely.
void scale_pixels(Isa isa, Pixels from, size_t count, size_t channels, const float* factors, float* to);

}  // namespace tract::kernels
