#pragma once

#include <optional>
#include <vector>

#include "core/kernels/conv/layer.h"
#include "core/kernels/integer/rescale.h"
#include "core/kernels/integer/stored.h"

namespace tract::kernels {

/// Where the 8-bit weights of a layer lie, from the first on.
struct WeightLayout {
  int32_t zero_point(size_t output) const { return zero_points[zero_points.size() == 1 ? 0 : output]; }

  Stored type = Stored::I8;
  /// Of one group, and of all groups.
  size_t inputs = 1, outputs = 1;
  size_t groups = 1;
  ptrdiff_t y_stride = 0, x_stride = 0, input_stride = 0, output_stride = 0;
  /// One, or one for each output.
  std::vector<int32_t> zero_points = {0};
};

/// A convolution or a product of integers, less their zero points.
struct IntegerConvolution {
  size_t input_channels() const { return weights.inputs * weights.groups; }
  /// With the two axes exchanged, which changes nothing if one of them is a single pixel.
  IntegerConvolution with_axes_swapped() const {
    IntegerConvolution swapped = *this;
    std::swap(swapped.window.y, swapped.window.x);
    std::swap(swapped.spread_y, swapped.spread_x);
    std::swap(swapped.weights.y_stride, swapped.weights.x_stride);
    return swapped;
  }

  WindowGeometry window;
  /// See `Staging`.
  size_t spread_y = 1, spread_x = 1;
  /// Bytes or i16.
  Stored input = Stored::I8;
  WeightLayout weights;
  /// Empty, or one for each output.
  std::vector<int64_t> bias;
  /// Without one, the results are the sums in i32.
  std::optional<Requantisation> requantisation;
  Stored result = Stored::I32;
};

/// Whether the axis is one pixel in the input, the window and the output.
inline bool is_single_pixel(const WindowAxis& axis) { return axis.input == 1 && axis.is_identity(); }

/// The memory of one run. The output overlaps nothing that is read.
struct IntegerRun {
  const std::byte* input;
  int32_t zero_point;
  std::byte* output;
  /// `scratch_bytes(workers)`, starting on a cache line.
  std::byte* scratch;
  Threads* threads;
};

}  // namespace tract::kernels
