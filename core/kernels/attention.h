#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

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
  MatrixStack mask;    ///< [queries, keys], with dense rows
  MatrixStack result;  ///< [queries, value_depth], with dense rows
};

/// result = softmax(scale * query key + mask) value, a band of queries at a time, so that the scores never leave
/// the cache and memory grows with the number of keys alone. No size may be 0.
class Attention {
 public:
  explicit Attention(AttentionShape shape);

  size_t scratch_bytes(int threads) const { return threads * floats_per_worker_ * sizeof(float); }
  /// `mask` may be null.
  void run(const float* query, const float* key, const float* value, const float* mask, float* result,
           std::byte* scratch, Threads* threads = nullptr) const;

 private:
  size_t offset(const MatrixStack& stack, size_t item) const;

  AttentionShape shape_;
  PanelLayout key_layout_;
  PanelLayout value_layout_;
  std::vector<float> key_scales_;
  size_t items_ = 1;
  size_t band_ = 0;
  size_t floats_per_worker_ = 0;
};

}  // namespace tract::kernels
