#pragma once

// Normalisation of each dense row of a matrix. The result may lie on the input.

#include <cstddef>

namespace tract::kernels {

class Threads;

void softmax(const float* x, float* y, size_t rows, size_t columns, Threads* threads = nullptr);
void log_softmax(const float* x, float* y, size_t rows, size_t columns, Threads* threads = nullptr);

/// (x - mean) / sqrt(variance + epsilon) * scale + offset, where scale and offset hold one value per column.
/// Unless it `centres`, the mean is taken to be 0.
void layer_norm(const float* x, float* y, size_t rows, size_t columns, const float* scale, const float* offset,
                float epsilon, Threads* threads = nullptr, bool centres = true);

}  // namespace tract::kernels
