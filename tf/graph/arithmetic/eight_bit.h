#pragma once

#include "core/ops/nn/pool.h"

// The arithmetic of old mobile graphs, on `CodeMode::MinFirst` codes. An op takes its tensors of codes and then the
// low and high bound of each, and gives codes and their two bounds. Sums and products are qi32.
namespace tract::ops {

OpPtr quantised_matmul(bool transpose_a, bool transpose_b);
OpPtr quantised_conv(Window window);
OpPtr quantised_mul();
/// TensorFlow gives the sum with a bias a wider range, and rounds it differently.
OpPtr quantised_add(bool is_bias);
/// Keeps the values from 0 to `cap`.
OpPtr quantised_relu(float cap);
OpPtr quantised_pool(PoolFn fn, Ints kernel, Window window);
/// (axis, parts..., lows..., highs...).
OpPtr quantised_concat();

/// (qi32 codes, low, high): the bounds of the values that they use, and of zero.
OpPtr used_range();
/// (qi32 codes, low, high, new low, new high), to qu8. Without the new bounds, the used range.
OpPtr requantise();

}  // namespace tract::ops
