#include "core/kernels/attention/attention.h"

#include <algorithm>

#include "core/kernels/threads.h"
#include "test/core/kernels/each_isa.h"
#include "test/core/kernels/samples.h"
#include "test/support/workers.h"

namespace tract::kernels {
namespace {

using namespace samples;
using Use = AttentionMask::Use;

/// Heads that lie interleaved, as the projections leave them.
struct Heads {
  Heads(Dice& dice, size_t count, size_t queries, size_t keys, size_t depth, size_t value_depth)
      : count(count),
        shape{{int64_t(count)},
              queries,
              keys,
              depth,
              value_depth,
              0.25F,
              {{int64_t(depth)}, count * depth},
              {{int64_t(depth)}, 1, count * depth},
              {{int64_t(value_depth)}, count * value_depth},
              {{int64_t(value_depth)}, count * value_depth}},
        query(dice.floats(queries * count * depth)),
        key(dice.floats(keys * count * depth)),
        value(dice.floats(keys * count * value_depth)) {}

  void add_mask(AttentionMask mask, std::vector<float> tensor = {}, size_t row_stride = 0, size_t column_stride = 1) {
    shape.masks.push_back({mask, {{0}, row_stride, column_stride}});
    masks.push_back(std::move(tensor));
  }

  float masked(float score, size_t row, size_t column, bool is_weight) const {
    for (size_t i = 0; i < masks.size(); ++i) {
      const auto& [mask, stack] = shape.masks[i];
      if (mask.is_on_weights != is_weight || (mask.is_causal && column + shape.queries <= row + shape.keys)) continue;
      const float operand =
          mask.is_causal ? mask.value : masks[i][row * stack.row_stride + column * stack.column_stride];
      switch (mask.use) {
        case Use::Add: score += operand; break;
        case Use::Subtract: score -= operand; break;
        case Use::Multiply: score *= operand; break;
        case Use::Divide: score /= operand; break;
        case Use::Keep: score = mask.is_causal || operand == 0 ? mask.value : score;
      }
    }
    return score;
  }

  std::vector<float> plain() const {
    std::vector<float> result(shape.queries * count * shape.value_depth), scores(shape.keys);
    for (size_t head = 0; head < count; ++head) {
      const auto element = [&](const std::vector<float>& from, const MatrixStack& stack, size_t row, size_t column) {
        return double(from[head * stack.batch_strides[0] + row * stack.row_stride + column * stack.column_stride]);
      };
      for (size_t row = 0; row < shape.queries; ++row) {
        for (size_t j = 0; j < shape.keys; ++j) {
          double sum = 0;
          for (size_t i = 0; i < shape.depth; ++i)
            sum += element(query, shape.query, row, i) * element(key, shape.key, i, j);
          scores[j] = masked(float(sum * shape.scale), row, j, false);
        }
        const float top = std::ranges::max(scores);
        double total = 0;
        for (float& score : scores) total += score = std::exp(score - top);
        for (size_t j = 0; j < shape.keys; ++j) scores[j] = masked(float(scores[j] / total), row, j, true);
        for (size_t i = 0; i < shape.value_depth; ++i) {
          double sum = 0;
          for (size_t j = 0; j < shape.keys; ++j) sum += scores[j] * element(value, shape.value, j, i);
          result[(row * count + head) * shape.value_depth + i] = float(sum);
        }
      }
    }
    return result;
  }

  std::vector<float> fast(Threads* threads) const {
    const Attention attention(shape);
    const AlignedBytes scratch(attention.scratch_bytes(2));
    std::vector<const float*> tensors;
    for (const std::vector<float>& mask : masks) tensors.push_back(mask.data());
    std::vector<float> result(shape.queries * count * shape.value_depth);
    attention.run(query.data(), key.data(), value.data(), tensors.data(), result.data(), scratch.data(), threads);
    return result;
  }

  void check(Threads* threads = nullptr, double atol = 1e-5) const {
    const std::vector<float> want = plain();
    for_each_isa([&] {
      const std::vector<float> got = fast(threads);
      require_close(got, want, 1e-5, atol);
      if (threads != nullptr) require_close(got, fast(nullptr), 0, 0);
    });
  }

  size_t count;
  AttentionShape shape;
  std::vector<float> query, key, value;
  std::vector<std::vector<float>> masks;
};

void add_random_mask(Heads& heads, Dice& dice) {
  const auto use = Use(dice.between(0, 4));
  if (dice.chance(3)) return heads.add_mask({use, true, use == Use::Keep ? -kInf : 2});
  const size_t rows = dice.chance(2) ? heads.shape.queries : 1, columns = dice.chance(4) ? 1 : heads.shape.keys;
  std::vector<float> tensor = dice.floats(rows * columns, 0.5F, 2);
  for (float& element : tensor) {
    if (use != Use::Divide && dice.chance(4)) element = use == Use::Add ? -kInf : 0;
  }
  heads.add_mask({use, false, -1e9F}, tensor, rows == 1 ? 0 : columns, columns == 1 ? 0 : 1);
}

TEST_CASE("attention agrees with two products and a softmax, under any masks and on any threads") {
  const test::WorkersMustRun workers;
  Dice dice(9);
  Threads threads(2);
  for (int trial = 0; trial < 60; ++trial) {
    CAPTURE(trial);
    const size_t queries = dice.between(1, dice.chance(3) ? 3 : 90), keys = dice.between(1, dice.chance(4) ? 600 : 60);
    const int64_t deepest = queries <= 3 ? 90 : 20;
    Heads heads(dice, dice.between(1, 2), queries, keys, dice.between(1, deepest), dice.between(1, deepest));
    if (dice.chance(3)) heads.shape.key = {{int64_t(keys * heads.shape.depth)}, keys, 1};
    if (dice.chance(3)) heads.shape.value = {{int64_t(keys * heads.shape.value_depth)}, 1, keys};
    if (dice.chance(6)) heads.shape.key = {{1}, heads.count, heads.count * heads.shape.depth};
    if (dice.chance(2)) dice.plant(heads.query);
    for (int64_t left = dice.between(0, 2); left > 0; --left) add_random_mask(heads, dice);
    if (dice.chance(4)) heads.add_mask({Use::Keep, true, 0, true});
    heads.check(&threads);
  }
}

TEST_CASE("attention skips hidden keys only where they change nothing") {
  constexpr size_t kLength = 150, kDepth = 4;
  Dice dice(10);
  Heads heads(dice, 1, kLength, kLength, kDepth, kDepth);
  const auto last_key = std::span(heads.key).last(kDepth);
  heads.add_mask({Use::Add, true, -1e4F});

  SECTION("ordinary values") { heads.check(); }
  SECTION("a NaN in a hidden key") {
    last_key[1] = kNan;
    heads.check();
  }
  SECTION("an infinity in a hidden value") {
    heads.value.back() = kInf;
    heads.check();
  }
  SECTION("a hidden key whose score outweighs the mask") {
    last_key[0] = 1e9F;
    heads.check();
  }
  SECTION("padding that takes the visible keys as low as the hidden ones") {
    std::vector<float> padding(kLength);
    std::fill_n(padding.begin(), 100, -1e4F);
    heads.add_mask({}, padding);
    heads.check(nullptr, 2e-3);
  }
  SECTION("another mask that shows a hidden key again") {
    std::vector<float> bias(kLength * kLength);
    bias[kLength - 1] = 2e4F;
    heads.add_mask({}, bias, kLength);
    heads.check();
  }
  SECTION("a NaN that scales a hidden weight") {
    std::vector<float> factors(kLength, 1);
    factors.back() = kNan;
    heads.add_mask({Use::Multiply, false, 0, true}, factors);
    heads.check();
  }
}

TEST_CASE("attention averages values whose plain sum would overflow") {
  Dice dice(11);
  Heads heads(dice, 1, 20, 40, 4, 4);
  heads.value = dice.floats(heads.value.size(), 1e38F, 3e38F);
  heads.check();
}

}  // namespace
}  // namespace tract::kernels
