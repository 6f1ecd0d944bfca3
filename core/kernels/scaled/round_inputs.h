#pragma once

#include "core/kernels/conv/epilogue.h"
#include "core/kernels/scaled/block_format.h"

namespace tract::kernels {

/// Writes `count` pixels in that format, one after another. A block with a NaN gets a NaN for its scale.
///
/// Gives false if some block holds an infinity, or is so large that its sums could overflow. Such a block gets an
/// infinite scale, and whatever reads it must be computed in f32.
bool round_inputs(const BlockFormat& format, Pixels from, size_t count, float* to);

}  // namespace tract::kernels
