#include <algorithm>

#include "core/ops/array/repeat.h"
#include "core/ops/math/einsum.h"
#include "tf/keras/layers/parts.h"
#include "tf/keras/layers/registry.h"

namespace tract::keras {
namespace {

using enum ops::BinaryFn;

// Integers beside floats become floats.
Values merged_inputs(LayerCall& call) {
  Values inputs = call.first_argument();
  const bool has_floats = std::ranges::any_of(
      inputs, [&](const Value& x) { return is_float(call.fact(x.tensor).type.value_or(call.type)); });
  for (Value& x : inputs) {
    if (has_floats) x.tensor = ops::cast(call, x.tensor, call.type);
  }
  return inputs;
}

// Keras puts missing axes behind the batch axis, and not before it.
void equalise_ranks(LayerCall& call, Values& inputs) {
  int most = 0;
  for (const Value& x : inputs) most = std::max(most, call.fact(x.tensor).rank().value_or(0));
  for (Value& x : inputs) {
    for (int rank = call.fact(x.tensor).rank().value_or(most); rank < most; ++rank)
      x.tensor = ops::expand_dims(call, x.tensor, 1);
  }
}

// Keras 2 keeps a step that all masked inputs have. Keras 3 keeps one that any input has.
std::optional<Outlet> merged_mask(LayerCall& call, const Values& inputs) {
  const bool takes_any = call.generation >= 3;
  std::optional<Outlet> merged;
  for (const auto& [tensor, mask] : inputs) {
    if (!mask && takes_any) return std::nullopt;
    if (mask) merged = merged ? ops::binary(call, takes_any ? LogicalOr : LogicalAnd, *merged, *mask) : mask;
  }
  return merged;
}

// In Keras 3, a masked step of one input takes no part in a product or an extreme.
Value combine_unmasked(LayerCall& call, ops::BinaryFn fn, Value x, Value y) {
  const Math m = {call, call.fact(x.tensor).type.value_or(call.type)};
  const auto or_else = [&](const Value& own, Math::Operand other) {
    return own.mask ? m.select(ops::expand_dims(call, *own.mask, -1), own.tensor, other) : own.tensor;
  };
  y.tensor = or_else(y, fn == Mul ? Math::Operand(1.) : x.tensor);
  x.tensor = or_else(x, fn == Mul ? Math::Operand(1.) : y.tensor);
  Value both = {m(fn, x.tensor, y.tensor), merged_mask(call, {x, y})};
  if (fn == Mul) both.tensor = or_else(both, 0.);
  return both;
}

template <ops::BinaryFn kFn>
Values merge(LayerCall& call) {
  Values inputs = merged_inputs(call);
  if (kFn == Sub && inputs.size() != 2) fail("it takes two inputs, and is given {}", inputs.size());
  equalise_ranks(call, inputs);
  Value merged = inputs[0];
  const bool skips_masked = call.generation >= 3 && kFn != Add && kFn != Sub;
  for (const Value& next : std::span(inputs).subspan(1)) {
    merged = skips_masked ? combine_unmasked(call, kFn, merged, next)
                          : Value{ops::binary(call, kFn, merged.tensor, next.tensor)};
  }
  return {{merged.tensor, merged_mask(call, inputs)}};
}

Values average(LayerCall& call) {
  Values sum = merge<Add>(call);
  sum[0].tensor = call.math()(Div, ops::cast(call, sum[0].tensor, call.type), double(call.first_argument().size()));
  return sum;
}

Values concatenate(LayerCall& call) {
  const Values inputs = merged_inputs(call);
  const int64_t axis = call.option("axis").integer(-1);
  Outlets tensors, masks;
  for (const Value& x : inputs) tensors.push_back(x.tensor);
  const Outlet joined = ops::concat(call, tensors, axis);
  if (std::ranges::none_of(inputs, [](const Value& x) { return x.mask.has_value(); })) return {{joined}};
  if (resolve_axis(axis, call.rank(joined)) == call.rank(joined) - 1) return {{joined, merged_mask(call, inputs)}};
  for (const auto& [tensor, mask] : inputs) {
    masks.push_back(
        mask ? *mask : call.add(make_op<ops::Fill>(), {sizes_of(call, tensor, 0, -1), call.constant(Type::Bool, 1)}));
  }
  return {{joined, ops::concat(call, masks, resolve_axis(axis, call.rank(joined)))}};
}

// The result has the batch axis, the other axes of the first input, and then those of the second.
Values dot(LayerCall& call) {
  const Values inputs = merged_inputs(call);
  Ints axes = call.option("axes").ints();
  if (axes.size() == 1) axes.push_back(axes[0]);
  if (inputs.size() != 2 || axes.size() != 2) fail("it takes two inputs, and an axis of each");
  Outlets operands;
  std::string terms, result = "B";
  for (size_t side = 0; side < 2; ++side) {
    const Outlet x = inputs[side].tensor;
    const int summed = resolve_axis(axes[side], call.rank(x));
    if (summed == 0) fail("it cannot sum over the batch axis");
    terms += side == 0 ? "B" : ",B";
    for (int axis = 1; axis < call.rank(x); ++axis) {
      terms += axis == summed ? 'A' : char((side == 0 ? 'a' : 'C') + axis);
      if (axis != summed) result += terms.back();
    }
    const double least_sum = call.generation >= 3 ? 1e-14 : 1e-12;
    operands.push_back(call.option("normalize").flag() ? l2_normalise(call, x, {summed}, least_sum) : x);
  }
  const Outlet y = call.add(make_op<ops::Einsum>(terms + "->" + result), operands);
  return {{result.size() == 1 ? ops::expand_dims(call, y, 1) : y}};
}

}  // namespace

void register_merging(Registry& r) {
  r.add("Add", merge<Add>);
  r.add("Subtract", merge<Sub>);
  r.add("Multiply", merge<Mul>);
  r.add("Maximum", merge<Maximum>);
  r.add("Minimum", merge<Minimum>);
  r.add("Average", average);
  r.add("Concatenate", concatenate);
  r.add("Dot", dot);
}

}  // namespace tract::keras
