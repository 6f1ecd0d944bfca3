#pragma once

// Chooses and prepares the kernel for a convolution over NHWC images.

#include <memory>

#include "core/kernels/conv/part.h"

namespace tract::kernels {

struct Convolution {
  /// Its inputs are those of one group, and its outputs those of all.
  std::shared_ptr<const Filter> filter;
  Epilogue epilogue;
  WindowGeometry window;
  size_t groups = 1;
  /// Floats from one input pixel to the next.
  size_t input_stride = 0;
};

ConvPart whole_of(const Convolution& conv);

std::unique_ptr<Layer> prepare_convolution(const Convolution& conv);

/// Input `i` adds to outputs `i * stride + tap * dilation - pad`. It has one group.
std::unique_ptr<Layer> prepare_transposed_convolution(const Convolution& conv);

}  // namespace tract::kernels
