// Transposes sink towards the outputs, where they meet and cancel.
#include <algorithm>

#include "core/ops/array/join.h"
#include "core/ops/array/layout.h"
#include "core/ops/array/pad.h"
#include "core/ops/math/matmul.h"
#include "core/passes/declutter/rewrites.h"
#include "core/passes/declutter/value.h"

namespace tract::declutter {
namespace {

template <class T>
std::vector<T> permuted(const std::vector<T>& items, const Ints& order) {
  std::vector<T> result;
  for (const int64_t axis : order) result.push_back(items[axis]);
  return result;
}

Ints inverse_of(const Ints& order) {
  Ints inverse(order.size());
  for (size_t axis = 0; axis < order.size(); ++axis) inverse[order[axis]] = int64_t(axis);
  return inverse;
}

bool moves_only_unit_axes(const Dims& shape, Ints order) {
  std::erase_if(order, [&](int64_t axis) { return shape[axis] == 1; });
  return std::ranges::is_sorted(order);
}

// transpose(transpose(x, p), q) = transpose(x, p[q])
Result merge_transposes(Match& match) {
  const Value y(match);
  const std::optional<Ints> outer = transpose_order(y), inner = outer ? transpose_order(y[0]) : std::nullopt;
  if (!inner) return std::nullopt;
  const Ints order = permuted(*inner, *outer);
  Patch patch(match.graph);
  return match.replace(patch, std::ranges::is_sorted(order) ? y[0][0] : ops::transpose(patch, y[0][0], order));
}

// A transpose that leaves the elements in order is a reshape.
Result drop_idle_transpose(Match& match) {
  const Value y(match);
  const std::optional<Ints> order = transpose_order(y);
  if (!order) return std::nullopt;
  if (std::ranges::is_sorted(*order)) return match.replace(y[0]);
  if (!y[0].fact().shape || !moves_only_unit_axes(*y[0].fact().shape, *order)) return std::nullopt;
  Patch patch(match.graph);
  return replace_reshaped(match, patch, y[0]);
}

// A product reads either operand transposed at no cost.
Result merge_transpose_into_product(Match& match) {
  const Value y(match);
  const auto* product = y.as<ops::MatMul>();
  for (size_t slot = 0; product && slot < 2; ++slot) {
    std::optional<Ints> order = transpose_order(y[slot]);
    if (!order || order->size() < 2) continue;
    std::swap(order->end()[-1], order->end()[-2]);
    if (!std::ranges::is_sorted(*order)) continue;
    Outlets operands = match.node.inputs;
    operands[slot] = y[slot][0];
    Patch patch(match.graph);
    return match.replace(
        patch, patch.add(make_op<ops::MatMul>(product->transpose_a != (slot == 0), product->transpose_b != (slot == 1)),
                         operands));
  }
  return std::nullopt;
}

// What gives `operand` when it is transposed by `order`, if that takes no copy at run time.
std::optional<Outlet> before_transpose(Patch& patch, Value operand, const Ints& order) {
  const Fact& fact = operand.fact();
  if (transpose_order(operand) == order) return operand[0];
  if (fact.rank() == 0) return operand;
  if (!fact.shape || fact.shape->size() > order.size()) return std::nullopt;
  Dims shape = *fact.shape;
  shape.insert(shape.begin(), order.size() - shape.size(), 1);
  const Ints inverse = inverse_of(order);
  if (fact.value) return patch.constant(ops::transposed(fact.value.reshaped(*to_ints(shape)), inverse));
  if (!moves_only_unit_axes(shape, inverse)) return std::nullopt;
  return reshaped(patch, operand.graph(), operand, permuted(shape, inverse));
}

// The first `count` inputs of the node, as they are before a transpose by `order`.
std::optional<Outlets> operands_before(Patch& patch, Value y, size_t count, const Ints& order) {
  Outlets operands;
  for (size_t slot = 0; slot < count; ++slot) {
    const std::optional<Outlet> operand = before_transpose(patch, y[slot], order);
    if (!operand) return std::nullopt;
    operands.push_back(*operand);
  }
  return operands;
}

// A vector along the last axis is the fastest operand, and worth giving up only for a transpose that cancels.
bool spoils_a_bias(Value y, const Ints& order) {
  const std::optional<WithConstant> operands = with_constant(y);
  if (!operands || operands->constant.fact().size() == 1 || !is_per_channel(operands->constant.fact())) return false;
  return order.back() != int64_t(order.size()) - 1 &&
         !leads_to(
             y, [](Value next) { return next.as<ops::Transpose>() != nullptr; },
             [](Value next) { return next.is_elementwise(); });
}

// f(transpose(a), transpose(b), c) = transpose(f(a, b, c')) for an element-wise f
Result sink_transpose(Match& match) {
  const Value y(match);
  if (!y.is_elementwise()) return std::nullopt;
  const size_t count = match.node.inputs.size();
  for (size_t slot = 0; slot < count; ++slot) {
    const std::optional<Ints> order = transpose_order(y[slot]);
    if (!order || order->empty() || !y[slot].has_one_use() || spoils_a_bias(y, *order)) continue;
    if (count > 1 && !have_same_shape(y[slot].fact(), y.fact())) continue;
    Patch patch(match.graph);
    const std::optional<Outlets> operands = operands_before(patch, y, count, *order);
    if (!operands) return match.decline("another operand would have to be transposed");
    return match.replace(patch, ops::transpose(patch, patch.add(broadcasting_op(match.node), *operands), *order));
  }
  return std::nullopt;
}

// concat(transpose(a, p), transpose(b, p), axis) = transpose(concat(a, b, p[axis]), p)
Result sink_transpose_past_concat(Match& match) {
  const Value y(match);
  if (!y.as<ops::Concat>()) return std::nullopt;
  const size_t count = match.node.inputs.size() - 1;
  const std::optional<int64_t> axis = y[count].fact().integer();
  for (size_t slot = 0; axis && slot < count; ++slot) {
    const std::optional<Ints> order = transpose_order(y[slot]);
    if (!order || !y[slot].has_one_use()) continue;
    Patch patch(match.graph);
    const std::optional<Outlets> parts = operands_before(patch, y, count, *order);
    if (!parts) return match.decline("another part would have to be transposed");
    const Outlet joined = ops::concat(patch, *parts, (*order)[resolve_axis(*axis, order->size())]);
    return match.replace(patch, ops::transpose(patch, joined, *order));
  }
  return std::nullopt;
}

// pad(transpose(x, p), margins) = transpose(pad(x, margins'), p)
Result sink_transpose_past_pad(Match& match) {
  const Value y(match);
  const std::optional<Ints> order = y.as<ops::Pad>() ? transpose_order(y[0]) : std::nullopt;
  if (!order || !y[0].has_one_use() || !y[1].fact().value) return std::nullopt;
  const Tensor& margins = y[1].fact().value;
  Tensor moved(margins.type(), margins.shape());
  for (size_t axis = 0; axis < order->size(); ++axis) {
    copy_elements(moved, 2 * (*order)[axis], margins, 2 * int64_t(axis), 2);
  }
  Patch patch(match.graph);
  Outlets operands = match.node.inputs;
  operands[0] = y[0][0];
  operands[1] = patch.constant(moved);
  return match.replace(patch, ops::transpose(patch, patch.add(match.node.op, operands), *order));
}

// reduce(transpose(x, p), axes) = transpose(reduce(x, p[axes]), what is left of p)
Result sink_transpose_past_reduction(Match& match) {
  const Value y(match);
  const auto* reduce = y.as<ops::Reduce>();
  const std::optional<Ints> order = reduce ? transpose_order(y[0]) : std::nullopt;
  if (!order || !y[0].has_one_use() || !y[1].fact().value) return std::nullopt;
  const std::vector<bool> is_reduced = ops::listed_axes(*y[1].fact().ints(), order->size());
  Ints axes, rest;
  for (size_t axis = 0; axis < order->size(); ++axis) (is_reduced[axis] ? axes : rest).push_back((*order)[axis]);
  std::ranges::sort(axes);
  for (int64_t& axis : rest) axis -= std::ranges::lower_bound(axes, axis) - axes.begin();
  Patch patch(match.graph);
  const Outlet reduced = patch.add(match.node.op, {y[0][0], patch.ints(axes)});
  return match.replace(patch, ops::transpose(patch, reduced, reduce->keep_dims ? *order : rest));
}

}  // namespace

std::vector<Rewrite> transposes() {
  return {{"merge_transposes", merge_transposes},
          {"drop_idle_transpose", drop_idle_transpose},
          {"merge_transpose_into_product", merge_transpose_into_product},
          {"sink_transpose", sink_transpose},
          {"sink_transpose_past_concat", sink_transpose_past_concat},
          {"sink_transpose_past_pad", sink_transpose_past_pad},
          {"sink_transpose_past_reduction", sink_transpose_past_reduction}};
}

}  // namespace tract::declutter
