#pragma once

#include <cstddef>
#include <span>

#include "core/kernels/conv/layer.h"
#include "core/kernels/isa.h"

namespace tract::kernels {

/// One line of a depthwise convolution's output.
struct DepthwiseLine {
  WindowAxis x;
  Interval channels;
  size_t all_channels = 0;
  /// The lines of the input that are under the window and inside the image. They are `line_stride` floats apart.
  Pixels input;
  size_t line_stride = 0;
  size_t lines = 0;
  std::span<const float> ring;  ///< if the lines lie in one
  /// [lines][x.kernel][all_channels], and [all_channels].
  const float* weights = nullptr;
  const float* bias = nullptr;
  float* output = nullptr;
  size_t output_stride = 0;
  float min = 0;
  float max = 0;

  /// The same place in the next line.
  const float* below(const float* place) const {
    place += line_stride;
    return place >= ring.data() + ring.size() ? place - ring.size() : place;
  }
};

void convolve_line(Isa isa, const DepthwiseLine& line);

}  // namespace tract::kernels
