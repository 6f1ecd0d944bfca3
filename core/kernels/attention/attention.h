#pragma once

#include <cstddef>
#include <vector>

#include "core/kernels/attention/shape.h"
#include "core/kernels/matmul.h"

namespace tract::kernels {

class Threads;

/// result = softmax(masked(scale * query key)) value. No size may be 0.
///
/// It takes a band of queries through the keys block by block, so the scores never leave the L1 cache. Only the
/// queries are packed: keys and values are read where they lie.
class Attention {
 public:
  explicit Attention(AttentionShape shape);

  size_t scratch_bytes(int threads) const { return threads * floats_per_worker_ * sizeof(float); }
  /// `masks` has an entry for each of the shape's, which is null for a causal one.
  void run(const float* query, const float* key, const float* value, const float* const* masks, float* result,
           std::byte* scratch, Threads* threads = nullptr) const;

 private:
  struct Head;

  void run_band(const Head& head, Interval queries, float* scratch) const;
  void run_query(const Head& head, size_t query, float* scores) const;

  AttentionShape shape_;
  size_t items_ = 1;
  size_t lanes_;
  size_t band_queries_;
  size_t block_keys_;
  /// The scale, for each query of a band.
  std::vector<float> scales_;
  size_t floats_per_worker_;
};

}  // namespace tract::kernels
