#include "core/kernels/attention.h"

#include <algorithm>
#include <utility>

#include "core/kernels/normalise.h"
#include "core/kernels/split_work.h"
#include "core/kernels/tuning.h"

namespace tract::kernels {
namespace {

size_t whole_lines(size_t floats) { return round_up(floats, kLineFloats); }

}  // namespace

Attention::Attention(AttentionShape shape)
    : shape_(std::move(shape)),
      key_layout_(shape_.depth, shape_.keys),
      value_layout_(shape_.keys, shape_.value_depth),
      key_scales_(shape_.scale == 1 ? 0 : shape_.keys, shape_.scale) {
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

void Attention::run(const float* query, const float* key, const float* value, const float* mask, float* result,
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
                .addend = mask == nullptr ? nullptr : mask + band_of(s.mask),
                .addend_stride = s.mask.row_stride},
               keys);
      unscaled_softmax(scores, scores, rows, s.keys, inverse_sums);
      float* const to = result + band_of(s.result);
      multiply({.rows = rows, .a = scores, .a_stride = s.keys, .c = to, .c_stride = s.result.row_stride}, values);
      scale_rows(to, rows, s.value_depth, s.result.row_stride, inverse_sums);
    }
  });
}

}  // namespace tract::kernels
