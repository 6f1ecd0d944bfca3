#pragma once

#include <cstddef>

#include "core/kernels/reduce.h"

namespace tract::kernels {

class Threads;

/// Into how many bands `sum_deviations` cuts that many rows.
size_t deviation_bands(size_t rows);
/// Whether it is faster than storing the deviations and their squares.
bool deviations_pay(AroundAxis shape);

/// For x as [outer, count, inner] and centres as [outer, inner]: `factor` times the sums of x - centres, and of its
/// square, over each band of the middle axis. Both results are [outer, bands, inner].
void sum_deviations(const float* x, const float* centres, AroundAxis shape, float factor, float* sums, float* squares,
                    Threads* threads);

}  // namespace tract::kernels
