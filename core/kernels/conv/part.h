#pragma once

#include <cstddef>
#include <memory>

#include "core/kernels/conv/filter.h"
#include "core/kernels/conv/layer.h"

namespace tract::kernels {

/// An ordinary convolution that computes part of a layer: all of it, one group of a grouped convolution, or one
/// phase of a transposed one.
struct ConvPart {
  std::shared_ptr<const Filter> filter;
  std::shared_ptr<const Epilogue> epilogue;
  Taps taps;
  WindowGeometry window;
  size_t input_channel = 0;
  size_t output_channel = 0;

  /// Where its outputs lie among the layer's, in pixels.
  size_t first_pixel = 0;
  size_t image_step = 0;
  size_t row_step = 0;
  size_t column_step = 1;

  size_t output_pixel(size_t image, size_t y, size_t x) const {
    return first_pixel + image * image_step + y * row_step + x * column_step;
  }
  bool outputs_are_consecutive() const {
    return column_step == 1 && row_step == window.x.output && image_step == row_step * window.y.output;
  }
};

}  // namespace tract::kernels
