#pragma once

#include "core/tensor/tensor.h"

// Resizing as weighted sums along one axis at a time.
namespace tract::media {

/// For each entry of a resized axis, the `width` entries of the original that make it. Unused taps weigh 0.
struct AxisWeights {
  AxisWeights(int64_t size, int64_t width);

  int64_t size, width;
  Ints sources;
  std::vector<float> weights;
};

enum class Filter { Box, Triangle, Gaussian, KeysCubic, MitchellCubic, Lanczos1, Lanczos3, Lanczos5 };

/// Entry i samples the original at (i + 0.5 - shift) / scale. With `antialias`, shrinking widens the filter.
AxisWeights filter_taps(Filter filter, int64_t from, int64_t to, double scale, double shift, bool antialias);

/// `images` are [batch, rows, columns, channels] of any real type, and `result` is f32. Neither is empty.
void resample(const Tensor& images, const AxisWeights& rows, const AxisWeights& columns, Tensor& result);

}  // namespace tract::media
