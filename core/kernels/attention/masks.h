#pragma once

#include <cstddef>

#include "core/kernels/attention/shape.h"
#include "core/kernels/matmul.h"
#include "core/kernels/value_range.h"

namespace tract::kernels {

/// Before the softmax, or after it.
enum class MaskStage { Scores, Weights };

/// The scores of some queries for some keys.
struct ScoreBlock {
  Interval queries;
  Interval keys;
};

/// The masks of one item of attention's batch.
class HeadMasks {
 public:
  HeadMasks(const AttentionShape& shape, const float* const* masks, size_t item)
      : shape_(shape), masks_(masks), item_(item) {}

  /// To the scores of one query for all the keys.
  void apply_to_row(MaskStage stage, size_t query, float* scores) const;
  /// To scores that have a row of `width` for each key. `scratch` is as large as they are.
  void apply_to_band(MaskStage stage, ScoreBlock block, float* scores, size_t width, float* scratch) const;

  /// The last keys, which the masks push far down for all of those queries. It may be empty, but is never all keys.
  Interval likely_hidden_keys(Interval queries) const;
  /// A bound on the masked scores, if the unmasked ones lie within ±`bound`. It is NaN if a score may be, or if a mask
  /// may turn a weight of 0 into NaN.
  float greatest_score(ScoreBlock block, float bound) const;

 private:
  /// [queries, keys]
  Matrix tensor(size_t index, ScoreBlock block) const;
  ValueRange operand_range(size_t index, ScoreBlock block) const;
  /// How many keys a causal mask leaves to that query.
  size_t visible_keys(size_t query) const { return std::max(query + 1 + shape_.keys, shape_.queries) - shape_.queries; }

  const AttentionShape& shape_;
  const float* const* masks_;
  size_t item_;
};

}  // namespace tract::kernels
