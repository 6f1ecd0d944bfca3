#include "core/kernels/attention.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/kernels/element_loops.h"
#include "core/kernels/normalise.h"
#include "core/kernels/split_work.h"
#include "core/kernels/tuning.h"

namespace tract::kernels {
namespace {

using Use = AttentionMask::Use;

ElementFn function_of(Use use) {
  constexpr std::array kByUse = {ElementFn::Add, ElementFn::Sub, ElementFn::Mul, ElementFn::Div, ElementFn::Select};
  return kByUse[size_t(use)];
}

size_t whole_lines(size_t floats) { return round_up(floats, kLineFloats); }

}  // namespace

Attention::Attention(AttentionShape shape)
    : shape_(std::move(shape)),
      key_layout_(shape_.depth, shape_.keys),
      value_layout_(shape_.keys, shape_.value_depth),
      key_scales_(shape_.scale == 1 ? 0 : shape_.keys, shape_.scale) {
  if (!shape_.masks.empty()) {
    const PlacedMask& first = shape_.masks[0];
    adds_first_mask_ = first.mask.use == Use::Add && !first.mask.is_causal && first.stack.column_stride == 1;
  }
  for (int64_t size : shape_.batch) items_ *= size;
  const size_t tile = key_layout_.tile_rows;
  const size_t tiles = std::max<size_t>(tuning::kScoresOfL1.of(cache_sizes().l1) / sizeof(float) / shape_.keys / tile,
                                        tuning::kMinAttentionTiles);
  const size_t bands = divide_up(shape_.queries, tiles * tile);
  band_ = std::min(shape_.queries, round_up(divide_up(shape_.queries, bands), tile));
  floats_per_worker_ = whole_lines(key_layout_.size()) + whole_lines(value_layout_.size()) +
                       whole_lines(band_ * shape_.keys) + whole_lines(band_);
}

size_t Attention::offset(const MatrixStack& stack, size_t item) const {
  size_t floats = 0;
  for (size_t axis = shape_.batch.size(); axis-- > 0; item /= shape_.batch[axis]) {
    floats += item % shape_.batch[axis] * stack.batch_strides[axis];
  }
  return floats;
}

// `mask` and `scores` start at the first of those queries.
void Attention::apply(const PlacedMask& placed, const float* mask, float* scores, Interval queries) const {
  const auto [use, is_causal, value, is_on_weights] = placed.mask;
  const ElementLoop loop = element_loop(function_of(use));
  const bool moves = !is_causal && placed.stack.column_stride == 1;
  std::array<float, kWidestVector> constant, repeated{};
  constant.fill(value);
  for (size_t query = queries.begin; query < queries.end; ++query, scores += shape_.keys) {
    const size_t visible = is_causal ? std::max(query + 1 + shape_.keys, shape_.queries) - shape_.queries : 0;
    const float* row = is_causal ? nullptr : mask + (query - queries.begin) * placed.stack.row_stride;
    if (row != nullptr && !moves) repeated.fill(*row);
    const float* operand = moves ? row : is_causal && use != Use::Keep ? constant.data() : repeated.data();
    float* const part = scores + visible;
    if (use == Use::Keep) {
      loop(part, operand, part, constant.data(), shape_.keys - visible, 2U | unsigned(moves));
    } else {
      loop(part, part, operand, operand, shape_.keys - visible, moves ? 3 : 1);
    }
  }
}

void Attention::run(const float* query, const float* key, const float* value, const float* const* masks, float* result,
                    std::byte* scratch, Threads* threads) const {
  const AttentionShape& s = shape_;
  const size_t bands = divide_up(s.queries, band_);
  const size_t cycles = band_ * s.keys * (s.depth + s.value_depth + 24) / 16;
  split_work(threads, items_ * bands, cycles, [&](size_t begin, size_t end, int worker) {
    float* const packed_keys = reinterpret_cast<float*>(scratch) + worker * floats_per_worker_;
    float* const packed_values = packed_keys + whole_lines(key_layout_.size());
    float* const scores = packed_values + whole_lines(value_layout_.size());
    float* const inverse_sums = scores + whole_lines(band_ * s.keys);
    Panels keys;
    Panels values;
    for (size_t task = begin; task < end; ++task) {
      const size_t item = task / bands;
      const size_t first = task % bands * band_;
      const size_t rows = std::min(band_, s.queries - first);
      if (task == begin || first == 0) {
        keys = pack({key + offset(s.key, item), s.depth, s.keys, s.key.row_stride, s.key.column_stride}, key_layout_,
                    packed_keys, key_scales_.empty() ? nullptr : key_scales_.data());
        values = pack({value + offset(s.value, item), s.keys, s.value_depth, s.value.row_stride, s.value.column_stride},
                      value_layout_, packed_values);
      }
      const auto band_of = [&](const MatrixStack& stack) { return offset(stack, item) + first * stack.row_stride; };
      multiply({.rows = rows,
                .a = query + band_of(s.query),
                .a_stride = s.query.row_stride,
                .c = scores,
                .c_stride = s.keys,
                .addend = adds_first_mask_ ? masks[0] + band_of(s.masks[0].stack) : nullptr,
                .addend_stride = adds_first_mask_ ? s.masks[0].stack.row_stride : 0},
               keys);
      const auto apply_masks = [&](bool to_weights) {
        for (size_t i = adds_first_mask_ ? 1 : 0; i < s.masks.size(); ++i) {
          const PlacedMask& placed = s.masks[i];
          if (placed.mask.is_on_weights != to_weights) continue;
          apply(placed, placed.mask.is_causal ? nullptr : masks[i] + band_of(placed.stack), scores,
                {first, first + rows});
        }
      };
      apply_masks(false);
      unscaled_softmax(scores, scores, rows, s.keys, inverse_sums);
      apply_masks(true);
      float* const to = result + band_of(s.result);
      const size_t stride = s.result.row_stride;
      multiply({.rows = rows, .a = scores, .a_stride = s.keys, .c = to, .c_stride = stride}, values);
      if (scale_rows(to, rows, s.value_depth, stride, inverse_sums)) continue;
      // Huge values may overflow only because their weights did not yet sum to 1.
      scale_rows(scores, rows, s.keys, s.keys, inverse_sums);
      multiply({.rows = rows, .a = scores, .a_stride = s.keys, .c = to, .c_stride = stride}, values);
    }
  });
}

}  // namespace tract::kernels
