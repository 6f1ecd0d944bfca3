// Transposes sink towards the outputs, where they meet and cancel.
#include <algorithm>

#include "core/ops/array/join.h"
#include "core/ops/array/layout.h"
#include "core/ops/array/pad.h"
#include "core/ops/array/rows.h"
#include "core/ops/array/slice.h"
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

const ops::SliceOp* as_slice(const Node& node) { return dynamic_cast<const ops::SliceOp*>(node.op.get()); }

bool lets_transposes_sink(const Node& node) {
  return node.op->is_elementwise() || node.as<ops::Concat>() || node.as<ops::Pad>() || node.as<ops::Reduce>() ||
         node.as<ops::Split>() || as_slice(node);
}

// Whether a Transpose reads the node's results, directly or through a few ops that a transpose can sink past.
bool meets_a_transpose(const Graph& graph, NodeId from) {
  constexpr size_t kMaxVisits = 32;
  std::vector<NodeId> seen = {from};
  for (size_t next = 0; next < seen.size() && seen.size() < kMaxVisits; ++next) {
    for (const Output& output : graph.node(seen[next]).outputs) {
      for (const NodeId id : std::span(output.readers).first(std::min(output.readers.size(), kMaxVisits))) {
        const Node& reader = graph.node(id);
        if (reader.as<ops::Transpose>()) return true;
        if ((lets_transposes_sink(reader) || reader.op->is_view()) && !std::ranges::count(seen, id)) seen.push_back(id);
      }
    }
  }
  return false;
}

// Whether the matched node may stop reading `transpose`. A shared one goes only once all its readers have.
bool may_sink(const Match& match, Value transpose) {
  if (transpose.has_one_use()) return true;
  constexpr size_t kMaxReaders = 16;
  const Output& output = match.graph.output(transpose);
  const auto follows = [&](NodeId id) {
    const Node& reader = match.graph.node(id);
    return lets_transposes_sink(reader) || reader.as<ops::Transpose>();
  };
  return output.fetches == 0 && output.readers.size() <= kMaxReaders && std::ranges::all_of(output.readers, follows) &&
         meets_a_transpose(match.graph, match.id);
}

// What is left of an order once those axes of the source are gone.
Ints without_axes(Ints order, const Ints& gone) {
  std::erase_if(order, [&](int64_t axis) { return std::ranges::count(gone, axis) > 0; });
  for (int64_t& axis : order) axis -= std::ranges::count_if(gone, [&](int64_t other) { return other < axis; });
  return order;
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
    if (!order || order->empty() || !may_sink(match, y[slot]) || spoils_a_bias(y, *order)) continue;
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
    if (!order || !may_sink(match, y[slot])) continue;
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
  if (!order || !y[1].fact().value || !may_sink(match, y[0])) return std::nullopt;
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
  if (!order || !y[1].fact().value || !may_sink(match, y[0])) return std::nullopt;
  const std::vector<bool> is_reduced = ops::listed_axes(*y[1].fact().ints(), order->size());
  Ints axes;
  for (size_t axis = 0; axis < order->size(); ++axis) {
    if (is_reduced[axis]) axes.push_back((*order)[axis]);
  }
  std::ranges::sort(axes);
  Patch patch(match.graph);
  const Outlet reduced = patch.add(match.node.op, {y[0][0], patch.ints(axes)});
  return match.replace(patch, ops::transpose(patch, reduced, reduce->keep_dims ? *order : without_axes(*order, axes)));
}

// slice(transpose(x, p)) = transpose(slice'(x), what is left of p)
Result sink_transpose_past_slice(Match& match) {
  const Value y(match);
  const std::optional<Ints> order = as_slice(match.node) ? transpose_order(y[0]) : std::nullopt;
  if (!order || !may_sink(match, y[0]) || !meets_a_transpose(match.graph, match.id)) return std::nullopt;
  const std::optional<ops::SliceLayout> layout = as_slice(match.node)->layout(match.graph.input_facts(match.id));
  if (!layout || std::ranges::count(layout->axes, -1) > 0) return std::nullopt;
  Ints begin(order->size()), end(order->size()), steps(order->size(), 1), gone;
  ops::StridedSlice::Masks masks;
  for (int axis = 0; axis < std::ssize(*order); ++axis) {
    const auto& [start, count, step] = layout->ranges[axis];
    const int64_t from = (*order)[axis], bit = int64_t{1} << from;
    const Dim size = y[0].fact().dim(axis);
    if (std::ranges::count(layout->axes, axis) == 0) {
      masks.shrink |= bit;
      gone.push_back(from);
    } else if (start == 0 && step == 1 && same_size(count, size)) {
      masks.begin = masks.end |= bit;
      continue;
    }
    if (!start.integer() || !count.integer() || !size.integer() || step < 1 || count == 0)
      return match.decline("its bounds are not fixed");
    begin[from] = *start.integer();
    end[from] = begin[from] + (*count.integer() - 1) * step + 1;
    steps[from] = step;
  }
  Patch patch(match.graph);
  const Outlet part =
      patch.add(make_op<ops::StridedSlice>(masks), {y[0][0], patch.ints(begin), patch.ints(end), patch.ints(steps)});
  return match.replace(patch, ops::transpose(patch, part, without_axes(*order, gone)));
}

// split(transpose(x, p), axis) = each part of split(x, p[axis]), transposed
Result sink_transpose_past_split(Match& match) {
  if (!match.node.as<ops::Split>()) return std::nullopt;
  const Value y(match);
  const std::optional<Ints> order = transpose_order(y[0]);
  const std::optional<int64_t> axis = y[1].fact().integer();
  if (!order || !axis || !may_sink(match, y[0]) || !meets_a_transpose(match.graph, match.id)) return std::nullopt;
  Patch patch(match.graph);
  Outlets operands = match.node.inputs;
  operands[0] = y[0][0];
  operands[1] = patch.constant(Type::I32, double((*order)[resolve_axis(*axis, order->size())]));
  const Outlets parts = patch.add_all(match.node.op, operands);
  for (uint32_t port = 0; port < parts.size(); ++port) {
    if (match.graph.uses(match.output(port)) > 0)
      patch.replace(match.output(port), ops::transpose(patch, parts[port], *order));
  }
  return patch;
}

// transpose(f(transpose'(a), b)) = f(a, transpose(b)), for an element-wise f or a concatenation
Result cancel_transposes_around(Match& match) {
  const Value y(match);
  const std::optional<Ints> order = transpose_order(y);
  if (!order || !y[0].has_one_use()) return std::nullopt;
  const Value inner = y[0];
  const bool joins = inner.as<ops::Concat>() != nullptr;
  if (!joins && !inner.is_elementwise()) return std::nullopt;
  const size_t count = inner.node().inputs.size() - size_t(joins);
  const std::optional<int64_t> axis = joins ? inner[count].fact().integer() : 0;
  const Ints inverse = inverse_of(*order);
  const auto cancels = [&](int64_t slot) { return transpose_order(inner[slot]) == inverse; };
  if (!axis || std::ranges::none_of(ops::count_up(int64_t(count)), cancels)) return std::nullopt;
  Patch patch(match.graph);
  Outlets operands;
  for (size_t slot = 0, added = 0; slot < count; ++slot) {
    const std::optional<Outlet> free = before_transpose(patch, inner[slot], inverse);
    if (!free && (inner[slot].fact().rank() != std::ssize(*order) || (!joins && ++added > 1))) return std::nullopt;
    operands.push_back(free ? *free : ops::transpose(patch, inner[slot], *order));
  }
  return match.replace(patch, joins ? ops::concat(patch, operands, inverse[resolve_axis(*axis, order->size())])
                                    : patch.add(broadcasting_op(inner.node()), operands));
}

}  // namespace

std::vector<Rewrite> transposes() {
  return {{"merge_transposes", merge_transposes},
          {"drop_idle_transpose", drop_idle_transpose},
          transpose_chain_merging(),
          {"cancel_transposes_around", cancel_transposes_around},
          {"merge_transpose_into_product", merge_transpose_into_product},
          {"sink_transpose", sink_transpose},
          {"sink_transpose_past_concat", sink_transpose_past_concat},
          {"sink_transpose_past_pad", sink_transpose_past_pad},
          {"sink_transpose_past_reduction", sink_transpose_past_reduction},
          {"sink_transpose_past_slice", sink_transpose_past_slice},
          {"sink_transpose_past_split", sink_transpose_past_split}};
}

}  // namespace tract::declutter
