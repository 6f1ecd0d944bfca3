#pragma once

// Maxima, sums and weighted means over the pixels of NHWC images of bytes.

#include <vector>

#include "core/kernels/conv/layer.h"
#include "core/kernels/integer/stored.h"

namespace tract::kernels {

/// The maximum of each window, or its mean with ties away from zero. Padding counts in neither.
struct BytePool {
  /// Up to this many elements, a mean's quotient in f32 rounds as the exact one.
  static constexpr size_t kMaxMeanSize = 1 << 14;

  /// Those rows of the output, which count through the batch.
  void run(const uint8_t* x, Interval rows, uint8_t* out) const;

  bool takes_maximum;
  Stored type;
  WindowGeometry window;
  size_t channels;
};

/// Sums [length, inner] over its first axis, less the zero point.
void sum_bytes(Stored type, int32_t zero_point, const uint8_t* x, size_t length, size_t inner, int32_t* sums);

/// Bilinear resizing with ties away from zero. For i8, each weight is a whole number of 1024ths.
struct ByteResize {
  /// A position between two offsets in an image. `weight` is the second's.
  struct Sample {
    size_t first, second;
    float weight;
  };

  void run_row(const uint8_t* image, size_t row, uint8_t* out) const;

  Stored type;
  std::vector<Sample> rows, columns;
  size_t channels;
};

}  // namespace tract::kernels
