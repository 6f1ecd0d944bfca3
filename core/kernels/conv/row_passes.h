#pragma once

// Small passes that bring pixels into the form in which a product reads them. Each writes them densely.

#include <cstddef>

#include "core/kernels/conv/epilogue.h"
#include "core/kernels/isa.h"

namespace tract::kernels {

void copy_pixels(Isa isa, Pixels from, size_t count, size_t channels, float* to);

/// Multiplies each channel by its factor.
void scale_pixels(Isa isa, Pixels from, size_t count, size_t channels, const float* factors, float* to);

}  // namespace tract::kernels
