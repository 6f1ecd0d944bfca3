#include "core/kernels/attention/masks.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "core/kernels/element_loops.h"
#include "core/kernels/tuning.h"

namespace tract::kernels {
namespace {

using Use = AttentionMask::Use;

bool acts_at(const AttentionMask& mask, MaskStage stage) { return mask.is_on_weights == (stage == MaskStage::Weights); }

/// The element of a causal mask for a key that it hides.
float hiding_operand(const AttentionMask& mask) { return mask.use == Use::Keep ? 0 : mask.value; }

/// Applies one mask to runs of scores.
class MaskLoop {
 public:
  explicit MaskLoop(const AttentionMask& mask) : mask_(mask) {
    constexpr std::array kByUse = {ElementFn::Add, ElementFn::Sub, ElementFn::Mul, ElementFn::Div, ElementFn::Select};
    loop_ = element_loop(kByUse[size_t(mask.use)]);
    fill_.fill(mask.value);
  }

  void with_each(const float* operands, float* scores, size_t count) const { run(operands, true, scores, count); }

  void with_one(float operand, float* scores, size_t count) const {
    if (count == 0 || operand == mask_.neutral_value()) return;
    std::array<float, kWidestVector> repeated;
    repeated.fill(operand);
    run(repeated.data(), false, scores, count);
  }

 private:
  void run(const float* operand, bool moves, float* scores, size_t count) const {
    if (mask_.use == Use::Keep) return loop_(scores, operand, scores, fill_.data(), count, moves ? 0b11 : 0b10);
    loop_(scores, scores, operand, operand, count, moves ? 0b11 : 0b01);
  }

  const AttentionMask& mask_;
  ElementLoop loop_;
  std::array<float, kWidestVector> fill_;
};

/// The range of fn(a, b), where it is monotonic in each operand.
template <class Function>
ValueRange corners(ValueRange a, ValueRange b, Function fn) {
  return ValueRange::spanning({fn(a.low, b.low), fn(a.low, b.high), fn(a.high, b.low), fn(a.high, b.high)});
}

ValueRange masked_range(const AttentionMask& mask, ValueRange scores, ValueRange operand) {
  const bool may_be_zero = !(operand.low > 0 || operand.high < 0);
  switch (mask.use) {
    case Use::Add: return corners(scores, operand, std::plus());
    case Use::Subtract: return corners(scores, operand, std::minus());
    case Use::Multiply: return corners(scores, operand, std::multiplies());
    case Use::Divide: return may_be_zero ? ValueRange::unknown() : corners(scores, operand, std::divides());
    case Use::Keep: break;
  }
  if (operand.magnitude() == 0) return {mask.value, mask.value};
  return may_be_zero ? ValueRange::spanning({scores.low, scores.high, mask.value}) : scores;
}

}  // namespace

Matrix HeadMasks::tensor(size_t index, ScoreBlock block) const {
  const MatrixStack& stack = shape_.masks[index].stack;
  const Matrix whole = {masks_[index] + shape_.offset(stack, item_), shape_.queries, shape_.keys, stack.row_stride,
                        stack.column_stride};
  return whole.slice_rows(block.queries).slice(block.keys);
}

void HeadMasks::apply_to_row(MaskStage stage, size_t query, float* scores) const {
  for (size_t index = 0; index < shape_.masks.size(); ++index) {
    const AttentionMask& mask = shape_.masks[index].mask;
    if (!acts_at(mask, stage)) continue;
    const MaskLoop loop(mask);
    if (mask.is_causal) {
      loop.with_one(hiding_operand(mask), scores + visible_keys(query), shape_.keys - visible_keys(query));
    } else if (const Matrix row = tensor(index, {{query, query + 1}, {0, shape_.keys}}); row.column_stride == 0) {
      loop.with_one(*row.at(0, 0), scores, shape_.keys);
    } else {
      loop.with_each(row.at(0, 0), scores, shape_.keys);
    }
  }
}

void HeadMasks::apply_to_band(MaskStage stage, ScoreBlock block, float* scores, size_t width, float* scratch) const {
  const size_t queries = block.queries.size(), keys = block.keys.size();
  for (size_t index = 0; index < shape_.masks.size(); ++index) {
    const AttentionMask& mask = shape_.masks[index].mask;
    if (!acts_at(mask, stage)) continue;
    const MaskLoop loop(mask);
    if (mask.is_causal) {
      for (size_t key = std::max(block.keys.begin, visible_keys(block.queries.begin)); key < block.keys.end; ++key) {
        const size_t first_seeing = std::min(key + shape_.queries - shape_.keys, block.queries.end);
        loop.with_one(hiding_operand(mask), scores + (key - block.keys.begin) * width,
                      first_seeing - block.queries.begin);
      }
      continue;
    }
    const Matrix operands = tensor(index, block).transposed();
    if (operands.column_stride == 0) {
      for (size_t key = 0; key < keys; ++key) loop.with_one(*operands.at(key, 0), scores + key * width, width);
    } else if (operands.row_stride == 0) {
      pack(operands.slice_rows({0, 1}), PanelLayout(1, queries), scratch);
      for (size_t key = 0; key < keys; ++key) loop.with_each(scratch, scores + key * width, width);
    } else {
      pack(operands, PanelLayout(keys, queries), scratch);
      loop.with_each(scratch, scores, keys * width);
    }
  }
}

ValueRange HeadMasks::operand_range(size_t index, ScoreBlock block) const {
  const AttentionMask& mask = shape_.masks[index].mask;
  if (!mask.is_causal) return range_of(tensor(index, block));
  const bool shows_some = block.keys.begin < visible_keys(block.queries.end - 1);
  const bool hides_some = block.keys.end > visible_keys(block.queries.begin);
  const float neutral = mask.neutral_value(), hiding = hiding_operand(mask);
  return ValueRange::spanning({shows_some ? neutral : hiding, hides_some ? hiding : neutral});
}

float HeadMasks::greatest_score(ScoreBlock block, float bound) const {
  ValueRange scores = {-bound, bound};
  for (size_t index = 0; index < shape_.masks.size(); ++index) {
    const AttentionMask& mask = shape_.masks[index].mask;
    const ValueRange operand = operand_range(index, block);
    if (!mask.is_on_weights) {
      scores = masked_range(mask, scores, operand);
    } else if (!std::isfinite(operand.magnitude())) {
      scores = ValueRange::unknown();
    }
  }
  return scores.high;
}

Interval HeadMasks::likely_hidden_keys(Interval queries) const {
  Interval hidden = {shape_.keys, shape_.keys};
  while (!shape_.masks.empty() && hidden.begin > tuning::kHiddenKeyRun) {
    const Interval run = {(hidden.begin - 1) / tuning::kHiddenKeyRun * tuning::kHiddenKeyRun, hidden.begin};
    if (!(greatest_score({queries, run}, 0) < tuning::kLikelyHiddenScore)) break;
    hidden.begin = run.begin;
  }
  return hidden;
}

}  // namespace tract::kernels
