#pragma once

// Resizing of dense NHWC images. Tables say where each row and each column of the result comes from.

#include <cstddef>
#include <cstdint>
#include <span>

namespace tract::kernels {

class Threads;

struct ImageBatch {
  size_t count = 0;
  size_t height = 0;
  size_t width = 0;
  size_t channels = 0;
};

/// x[low] + (x[high] - x[low]) * weight
struct Blend {
  int64_t low = 0;
  int64_t high = 0;
  float weight = 0;
};

size_t bilinear_scratch_bytes(size_t result_width, size_t channels, int threads);

/// Blends along each row first, as TensorFlow does.
void resize_bilinear(const float* x, ImageBatch images, std::span<const Blend> rows, std::span<const Blend> columns,
                     float* y, std::byte* scratch, Threads* threads = nullptr);

void resize_nearest(const void* x, ImageBatch images, size_t element_size, std::span<const int64_t> rows,
                    std::span<const int64_t> columns, void* y, Threads* threads = nullptr);

}  // namespace tract::kernels
