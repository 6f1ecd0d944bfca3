#pragma once

// Chooses and prepares the kernel for a convolution over NHWC images.

#include <memory>

#include "core/kernels/conv/part.h"
#include "core/kernels/precision.h"

namespace tract::kernels {

struct Convolution {
  /// Its inputs are those of one group, and its outputs those of all.
  std::shared_ptr<const Filter> filter;
  Epilogue epilogue;
  WindowGeometry window;
  size_t groups = 1;
  /// Floats from one input pixel to the next.
  size_t input_stride = 0;
  /// Other than f32 only for finite weights that are not depthwise.
  Precision precision = Precision::F32;
};

ConvPart whole_of(const Convolution& conv);

/// Whether a layer of one group is expected to be faster in that precision than in f32.
bool is_faster_in(Precision precision, const Taps& taps, const WindowGeometry& window);

std::unique_ptr<Layer> prepare_convolution(const Convolution& conv);

/// Input `i` adds to outputs `i * stride + tap * dilation - pad`. It has one group.
std::unique_ptr<Layer> prepare_transposed_convolution(const Convolution& conv);

}  // namespace tract::kernels
