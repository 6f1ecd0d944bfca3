#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/kernels/attention_mask.h"

namespace tract::kernels {

/// Where the matrices of one operand lie, in floats.
struct MatrixStack {
  /// One per axis of the batch; 0 broadcasts.
  std::vector<int64_t> batch_strides;
  size_t row_stride = 0;
  size_t column_stride = 1;
};

struct PlacedMask {
  AttentionMask mask;
  /// [queries, keys], with a column stride of 0 or 1. Unused if the mask is causal.
  MatrixStack stack;
};

struct AttentionShape {
  /// Where that item of the batch starts.
  size_t offset(const MatrixStack& stack, size_t item) const {
    size_t floats = 0;
    for (size_t axis = batch.size(); axis-- > 0; item /= batch[axis])
      floats += item % batch[axis] * stack.batch_strides[axis];
    return floats;
  }

  /// The axes over which attention is repeated, such as samples and heads.
  std::vector<int64_t> batch;
  size_t queries = 0;
  size_t keys = 0;
  size_t depth = 0;
  size_t value_depth = 0;
  float scale = 1;

  MatrixStack query;   ///< [queries, depth], with dense rows
  MatrixStack key;     ///< [depth, keys]
  MatrixStack value;   ///< [keys, value_depth]
  MatrixStack result;  ///< [queries, value_depth], with dense rows
  std::vector<PlacedMask> masks;
};

}  // namespace tract::kernels
