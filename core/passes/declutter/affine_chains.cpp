// Scales and offsets by constants, per channel: what is left of batch norm once its statistics are folded.
#include <algorithm>

#include "core/ops/nn/normalise.h"
#include "core/passes/affine.h"
#include "core/passes/declutter/rewrites.h"

namespace tract::declutter {
namespace {

using enum ops::BinaryFn;

// What comes before has been merged already, so longer chains seldom arise.
constexpr size_t kMaxSteps = 4;

Outlet channel_constant(Builder& b, Type type, const Channels& values, bool is_vector) {
  return b.constant(Tensor::of(is_vector ? Shape{std::ssize(values)} : Shape{}, values).cast(type));
}

Outlet write_affine(Builder& b, Value x, const Affine& affine) {
  Outlet y = x;
  const auto apply = [&](ops::BinaryFn fn, const Channels& values) {
    y = ops::binary(b, fn, y, channel_constant(b, *x.fact().type, values, values.size() > 1));
  };
  if (!are_all(affine.scale, 1)) apply(Mul, affine.scale);
  if (!are_all(affine.offset, 0)) apply(Add, affine.offset);
  return y;
}

bool is_mul_then_add(Value y, size_t steps) {
  return steps == 1 ? y.is(Mul) || y.is(Add) : steps == 2 && y.is(Add) && y[0].is(Mul);
}

// A chain of scales and offsets is x * scale + offset. It is written so where that is shorter, and after a
// product, whose weights can then take the scale.
Result merge_chain(Match& match, bool after_product) {
  const Value y(match);
  std::vector<Value> chain;
  Value start = y;
  for (; chain.size() < kMaxSteps && (chain.empty() || start.has_one_use()) && affine_operand(start);
       start = *affine_operand(start)) {
    chain.insert(chain.begin(), start);
  }
  if (after_product != (is_product(start) && start.has_one_use())) return std::nullopt;

  for (std::span<const Value> steps = chain; !steps.empty(); steps = steps.subspan(1)) {
    const Value x = *affine_operand(steps[0]);
    const bool follows_product = is_product(x) && x.has_one_use();
    if (is_mul_then_add(y, steps.size()) || (steps.size() == 1 && !follows_product)) break;
    const std::optional<Affine> whole =
        merge_affine({}, steps, follows_product ? product_input(x[1].fact().value) : AffineInput::Other);
    if (!whole) {
      match.decline("the result would differ by more than rounding, or what reads it is sensitive to that");
      continue;
    }
    const size_t needed = size_t(!are_all(whole->scale, 1)) + size_t(!are_all(whole->offset, 0));
    if (needed >= steps.size() && !follows_product) continue;
    Patch patch(match.graph);
    return match.replace(patch, write_affine(patch, x, *whole));
  }
  return std::nullopt;
}

Result merge_affine_chain(Match& match) { return merge_chain(match, false); }
Result merge_affine_chain_after_product(Match& match) { return merge_chain(match, true); }

// layer_norm(x, s, b) * t + c = layer_norm(x, s * t, b * t + c)
Result merge_affine_into_layer_norm(Match& match) {
  const Value y(match);
  const std::optional<WithConstant> operands = with_constant(y);
  if (!operands || !operands->x.as<ops::LayerNorm>() || !operands->x.has_one_use()) return std::nullopt;
  const Value norm = operands->x;
  const Tensor &scale = norm[1].fact().value, &offset = norm[2].fact().value;
  if (!affine_operand(y) || !scale || !offset || scale.size() == 0)
    return match.decline("it is not a constant per channel");
  const std::optional<Affine> whole =
      merge_affine({scale.doubles(), offset.doubles()}, {&y, 1}, AffineInput::Normalised);
  if (!whole) return match.decline("the result would differ by more than rounding");
  Patch patch(match.graph);
  const auto per_channel = [&](Channels values) {
    values.resize(scale.size(), double(values[0]));
    return channel_constant(patch, scale.type(), values, true);
  };
  return match.replace(patch,
                       patch.add(norm.node().op, {norm[0], per_channel(whole->scale), per_channel(whole->offset)}));
}

}  // namespace

Rewrite affine_chain_after_product() { return {"merge_affine_chain", merge_affine_chain_after_product}; }

std::vector<Rewrite> affine_chains() {
  return {{"merge_affine_into_layer_norm", merge_affine_into_layer_norm}, {"merge_affine_chain", merge_affine_chain}};
}

}  // namespace tract::declutter
