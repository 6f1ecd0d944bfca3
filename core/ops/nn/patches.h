#pragma once

#include "core/graph/op.h"
#include "core/ops/nn/window.h"

// The rarer ops that slide a window over [batch, spatial..., channels].
namespace tract::ops {

/// Each window's elements along the last axis, with zeros for padding.
OpPtr extract_patches(Ints kernel, Window window);
/// `extract_patches` on a tensor.
Tensor patches_of(const Tensor& x, const Ints& kernel, const Window& window);

/// (x, filter [rows, columns, channels]): the greatest sum of an element and its tap.
OpPtr dilate(Window window);

/// Max pooling that also tells where each maximum lies in its flattened image, or in the whole batch.
OpPtr max_pool_with_positions(Ints kernel, Window window, bool counts_batch, Type index_type);

/// (x, kernel [4], strides [4]), over rows and columns.
OpPtr max_pool_by_inputs(bool same);

}  // namespace tract::ops
