#include "core/kernels/attention/attention.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/kernels/attention/band.h"
#include "core/kernels/attention/masks.h"
#include "core/kernels/normalise.h"
#include "core/kernels/split_work.h"
#include "core/kernels/strided_copy.h"
#include "core/kernels/tuning.h"
#include "core/kernels/vector_product.h"

namespace tract::kernels {
namespace {

/// A score this far below the greatest has a weight below the least normal f32, which is flushed to 0.
constexpr float kUnderflowGap = 88;

/// Bounds the scores of those operands before any mask. It is not finite unless they all are.
float score_bound(const Matrix& queries, const Matrix& keys, float scale) {
  constexpr float kRoundingMargin = 1.01F;
  return kRoundingMargin * float(queries.columns) * std::abs(scale) * range_of(queries).magnitude() *
         range_of(keys).magnitude();
}

}  // namespace

/// The operands of one item of the batch.
struct Attention::Head {
  Matrix queries;  ///< [queries, depth]
  Matrix keys;     ///< [keys, depth]
  Matrix values;   ///< [keys, value_depth]
  HeadMasks masks;
  float* result;
};

Attention::Attention(AttentionShape shape)
    : shape_(std::move(shape)),
      lanes_(PanelLayout(1, 1).lanes),
      band_queries_(widest_band()),
      block_keys_(round_up(tuning::kScoresOfL1.of(cache_sizes().l1) / sizeof(float) / band_queries_, kBandTileRows)),
      scales_(band_queries_, shape_.scale) {
  for (const int64_t size : shape_.batch) items_ *= size;
  const size_t rows = shape_.depth + 2 * block_keys_ + round_up(shape_.value_depth, kBandTileRows);
  floats_per_worker_ = round_up(rows * band_queries_ + shape_.keys, kLineFloats);
}

// It divides the weights by their sum before it uses them, and so gives the NaNs and infinities of the plain sums.
void Attention::run_query(const Head& head, size_t query, float* scores) const {
  multiply_vector(head.queries.at(query, 0), head.keys.transposed(), shape_.scale, scores);
  head.masks.apply_to_row(MaskStage::Scores, query, scores);
  softmax(scores, scores, 1, shape_.keys);
  head.masks.apply_to_row(MaskStage::Weights, query, scores);
  multiply_vector(scores, head.values, 1, head.result + query * shape_.result.row_stride);
}

void Attention::run_band(const Head& head, Interval queries, float* scratch) const {
  const AttentionShape& s = shape_;
  const size_t width = round_up(queries.size(), lanes_);
  float* const scores = scratch + s.depth * width;
  float* const packed_mask = scores + block_keys_ * width;
  float* const results = packed_mask + block_keys_ * width;
  const Matrix own_queries = head.queries.slice_rows(queries);
  pack(own_queries.transposed(), PanelLayout(s.depth, queries.size()), scratch, scales_.data());
  Band band(width, scratch, scores, results);

  const auto attend_to = [&](Interval keys) {
    const size_t blocks = divide_up(keys.size(), block_keys_);
    for (size_t index = 0; index < blocks; ++index) {
      const Interval part = part_of(keys.size(), index, blocks, kBandTileRows);
      const Interval block = {keys.begin + part.begin, keys.begin + part.end};
      const Matrix values = head.values.slice_rows(block);
      band.score(head.keys.slice_rows(block), values);
      head.masks.apply_to_band(MaskStage::Scores, {queries, block}, scores, width, packed_mask);
      band.exponentiate(block.size());
      head.masks.apply_to_band(MaskStage::Weights, {queries, block}, scores, width, packed_mask);
      band.add_values(values);
    }
  };
  // The last keys are skipped only on proof that their weights are 0, and that 0 times their values is too.
  const auto adds_nothing = [&](Interval keys) {
    const float bound = score_bound(own_queries, head.keys.slice_rows(keys), s.scale);
    const float least_top = *std::min_element(band.tops.begin(), band.tops.begin() + queries.size());
    return std::isfinite(bound) && std::isfinite(range_of(head.values.slice_rows(keys)).magnitude()) &&
           head.masks.greatest_score({queries, keys}, bound) - least_top < -kUnderflowGap;
  };
  const Interval hidden = head.masks.likely_hidden_keys(queries);
  attend_to({0, hidden.begin});
  if (hidden.size() != 0 && !adds_nothing(hidden)) attend_to(hidden);

  band.divide_by_sums(s.value_depth);
  const std::array<int64_t, 2> shape = {int64_t(queries.size()), int64_t(s.value_depth)};
  const std::array<int64_t, 2> to = {int64_t(s.result.row_stride), 1}, from = {1, int64_t(width)};
  strided_copy(head.result + queries.begin * s.result.row_stride, results, sizeof(float), shape, to, from);
  // Huge values may have overflowed only because their weights did not yet sum to 1.
  for (size_t lane = 0; lane < queries.size(); ++lane) {
    if (std::isnan(band.troubles[lane])) run_query(head, queries.begin + lane, scratch);
  }
}

void Attention::run(const float* query, const float* key, const float* value, const float* const* masks, float* result,
                    std::byte* scratch, Threads* threads) const {
  const AttentionShape& s = shape_;
  const size_t bands = divide_up(s.queries, band_queries_);
  const size_t cycles = std::clamp<size_t>(s.queries, 4, band_queries_) * s.keys * (s.depth + s.value_depth + 12) / 16;
  split_work(threads, items_ * bands, cycles, [&](size_t begin, size_t end, int worker) {
    float* const own_scratch = reinterpret_cast<float*>(scratch) + worker * floats_per_worker_;
    for (size_t task = begin; task < end; ++task) {
      const size_t item = task / bands;
      const Head head = {
          {query + s.offset(s.query, item), s.queries, s.depth, s.query.row_stride},
          {key + s.offset(s.key, item), s.keys, s.depth, s.key.column_stride, s.key.row_stride},
          {value + s.offset(s.value, item), s.keys, s.value_depth, s.value.row_stride, s.value.column_stride},
          {s, masks, item},
          result + s.offset(s.result, item)};
      const size_t first = task % bands * band_queries_, last = std::min(first + band_queries_, s.queries);
      const size_t odd = (last - first) % lanes_;
      const size_t lone = odd <= tuning::kLoneQueriesOfVector.of(lanes_) ? last - odd : last;
      if (lone != first) run_band(head, {first, lone}, own_scratch);
      for (size_t row = lone; row < last; ++row) run_query(head, row, own_scratch);
    }
  });
}

}  // namespace tract::kernels
