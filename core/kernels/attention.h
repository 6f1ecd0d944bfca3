#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/kernels/attention_mask.h"
#include "core/kernels/matmul.h"

namespace tract::kernels {

class Threads;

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

/// result = softmax(masked(scale * query key)) value, a band of queries at a time, so that the scores never leave
/// the cache and memory grows with the number of keys alone. No size may be 0.
class Attention {
 public:
  explicit Attention(AttentionShape shape);

  size_t scratch_bytes(int threads) const { return threads * floats_per_worker_ * sizeof(float); }
  /// `masks` has an entry for each of the shape's, which is null for a causal one.
  void run(const float* query, const float* key, const float* value, const float* const* masks, float* result,
           std::byte* scratch, Threads* threads = nullptr) const;

 private:
  size_t offset(const MatrixStack& stack, size_t item) const;
  void apply(const PlacedMask& placed, const float* mask, float* scores, Interval queries) const;

  AttentionShape shape_;
  PanelLayout key_layout_;
  PanelLayout value_layout_;
  std::vector<float> key_scales_;
  /// Whether the product adds the first mask as it stores the scores.
  bool adds_first_mask_ = false;
  size_t items_ = 1;
  size_t band_ = 0;
  size_t floats_per_worker_ = 0;
};

}  // namespace tract::kernels
