// Reshapes sink towards the outputs, where they meet and cancel.
#include <algorithm>

#include "core/graph/axis_map.h"
#include "core/graph/leaves.h"
#include "core/ops/array/pad.h"
#include "core/ops/array/view.h"
#include "core/ops/math/matmul.h"
#include "core/passes/declutter/rewrites.h"
#include "core/passes/declutter/value.h"

namespace tract::declutter {
namespace {

bool is_unit(const Dim& dim) { return dim == 1; }

// reshape(reshape(x)) = reshape(x), and a reshape to the shape of x is x
Result merge_reshapes(Match& match) {
  const Value y(match);
  if (!y.is_reshaped()) return std::nullopt;
  if (have_same_shape(y.fact(), y[0].fact())) return match.replace(y[0]);
  if (!y[0].is_reshaped()) return std::nullopt;
  const auto shapes = traced_shapes(y, 2);
  if (shapes && same_sizes(shapes->first, shapes->second)) return match.replace(y[0][0]);
  Patch patch(match.graph);
  if (Result merged = replace_reshaped(match, patch, y[0][0])) return merged;
  if (!y.as<ops::Reshape>()) return match.decline("too little of the shape is known");
  return match.replace(patch, patch.add(match.node.op, {y[0][0], y[1]}));
}

// A reshape with one symbolic dim can leave that dim to be worked out.
Result simplify_target_shape(Match& match) {
  const Value y(match);
  if (!y.as<ops::Reshape>() || !y[1].as<SymbolicConst>()) return std::nullopt;
  const Dims& target = y[1].as<SymbolicConst>()->elements;
  const auto is_open = [](const Dim& dim) { return dim.integer().value_or(0) <= 0; };
  if (std::ranges::count_if(target, is_open) != 1 || !same_size(y.fact().size(), y[0].fact().size())) {
    return std::nullopt;
  }
  Patch patch(match.graph);
  return replace_reshaped(match, patch, y[0]);
}

// A reshape that only drops or restores the reduced axes is the reduction's keep_dims.
Result merge_reshape_into_reduction(Match& match) {
  const Value y(match);
  const auto* reduce = y.is_reshaped() ? y[0].as<ops::Reduce>() : nullptr;
  if (!reduce || !y[0].has_one_use()) return std::nullopt;
  Patch patch(match.graph);
  const Outlet other = patch.add(make_op<ops::Reduce>(reduce->fn, !reduce->keep_dims), y[0].node().inputs);
  return have_same_shape(patch.fact(other), y.fact()) ? match.replace(patch, other) : std::nullopt;
}

Dims without_leading_units(Dims dims) {
  dims.erase(dims.begin(), std::ranges::find_if_not(dims, is_unit));
  return dims;
}

// For each axis of `from`, the same axis of `to`, or -1 for one of size 1. Nothing if the shapes differ in more.
std::optional<Ints> matching_axes(const Dims& from, const Dims& to) {
  Ints axes;
  size_t next = 0;
  for (const Dim& dim : from) {
    while (next < to.size() && is_unit(to[next])) ++next;
    if (!is_unit(dim) && (next == to.size() || !same_size(dim, to[next]))) return std::nullopt;
    axes.push_back(is_unit(dim) ? -1 : int64_t(next++));
  }
  return axes;
}

// The shape in which an operand that broadcasts to `from` broadcasts alike to the same elements in the shape `to`.
std::optional<Dims> shape_against(const Dims& operand, const Dims& from, const Dims& to) {
  const Dims own = without_leading_units(operand);
  if (same_sizes(own, std::span(from).last(own.size()))) {
    for (size_t rank = 0; rank <= to.size(); ++rank) {
      const auto tail = std::span(to).last(rank);
      if (same_size(product(tail), product(own))) return Dims(tail.begin(), tail.end());
    }
  }
  const std::optional<Ints> axes = matching_axes(from, to);
  if (!axes) return std::nullopt;
  Dims result(to.size(), 1);
  for (ptrdiff_t back = -std::ssize(own); back < 0; ++back) {
    if (axes->end()[back] >= 0) result[axes->end()[back]] = own.end()[back];
  }
  return without_leading_units(result);
}

// What stands for `operand` once the node works in the shape that `view` starts from.
std::optional<Outlet> before_reshape(Patch& patch, Value operand, Value view) {
  const Fact& fact = operand.fact();
  if (operand == view) return view[0];
  if (operand.is_reshaped() && have_same_shape(fact, view.fact()) &&
      have_same_shape(operand[0].fact(), view[0].fact())) {
    return operand[0];
  }
  if (!fits_in(fact, view.fact())) return std::nullopt;
  const std::optional<Dims> shape = shape_against(*fact.shape, *view.fact().shape, *view[0].fact().shape);
  if (!shape) return std::nullopt;
  if (same_sizes(*shape, *fact.shape)) return operand;
  if (!fact.value || !to_ints(*shape)) return std::nullopt;
  return patch.constant(fact.value.reshaped(*to_ints(*shape)));
}

// Whether the op applies one function to each row of its first input, as a dense layer or a softmax does. Its other
// inputs must be weights: an axis or a size would be tied to the rank.
bool works_on_rows(Value y) {
  const Node& node = y.node();
  if (node.inputs.empty() || node.outputs.size() != 1 || y.fact().rank() < 1) return false;
  if (y.fact().rank() != y[0].fact().rank()) return false;
  for (size_t slot = 1; slot < node.inputs.size(); ++slot) {
    if (!y[slot].fact().type || !is_inexact(*y[slot].fact().type)) return false;
  }
  const auto maps = axis_maps(y.graph(), Outlet(y).node);
  if (!maps || maps->front() != leading_axes(y[0].fact(), 1)) return false;
  const auto is_within_row = [&](int axis) { return is_mixed(axis) || axis == *y.fact().rank() - 1; };
  return std::all_of(maps->begin() + 1, maps->end(),
                     [&](const AxisMap& map) { return std::ranges::all_of(map, is_within_row); });
}

bool meets_a_reshape(Value y) {
  return leads_to(
      y, [](Value next) { return next.is_reshaped(); },
      [](Value next) { return next.is_elementwise() || works_on_rows(next); });
}

// f(reshape(x), c) = reshape(f(x, c)) for an element-wise f
Result sink_reshape(Match& match) {
  const Value y(match);
  if (!y.is_elementwise()) return std::nullopt;
  for (size_t slot = 0; slot < match.node.inputs.size(); ++slot) {
    const Value view = y[slot];
    if (!view.is_reshaped() || !view.fact().shape || !view[0].fact().shape) continue;
    if (!view.has_one_use() && !meets_a_reshape(y)) continue;
    Patch patch(match.graph);
    Outlets operands;
    for (size_t i = 0; i < match.node.inputs.size(); ++i) {
      if (const std::optional<Outlet> operand = before_reshape(patch, y[i], view)) operands.push_back(*operand);
    }
    if (operands.size() != match.node.inputs.size()) continue;
    return replace_reshaped(match, patch, patch.add(broadcasting_op(match.node), operands));
  }
  return std::nullopt;
}

// reshape(f(reshape(x))) = reshape(f(x)) for an f that works on rows, such as a dense layer, if the rows stay whole
Result sink_reshape_past_rows(Match& match) {
  const Value y(match);
  if (match.node.inputs.empty() || match.node.outputs.empty() || !y[0].is_reshaped() || !meets_a_reshape(y) ||
      !works_on_rows(y))
    return std::nullopt;
  const Value x = y[0][0];
  if (x.fact().rank() < 2 || !same_size(x.fact().dim(-1), y[0].fact().dim(-1))) {
    return match.decline("the reshape changes the rows");
  }
  const auto* product = y.as<ops::MatMul>();
  Outlets operands = match.node.inputs;
  operands[0] = x;
  Patch patch(match.graph);
  const OpPtr op = product ? make_op<ops::MatMul>(false, product->transpose_b) : match.node.op;
  try {
    return replace_reshaped(match, patch, patch.add(op, operands));
  } catch (const Error&) {
    return match.decline("the op does not take the rank that the reshape starts from");
  }
}

// reshape(pad(reshape(x))) = reshape(pad(x)), where the first only moves axes of size 1 that are not padded
Result sink_reshape_past_pad(Match& match) {
  const Value y(match);
  if (!y.as<ops::Pad>() || !y[0].is_reshaped() || !y[1].fact().value || !meets_a_reshape(y)) return std::nullopt;
  const auto shapes = traced_shapes(y[0]);
  const std::optional<Ints> axes = shapes ? matching_axes(shapes->second, shapes->first) : std::nullopt;
  if (!axes) return match.decline("the reshape regroups axes");
  const Ints margins = *y[1].fact().ints();
  Ints moved(2 * shapes->first.size());
  for (size_t i = 0; i < margins.size(); ++i) {
    if (margins[i] == 0) continue;
    if ((*axes)[i / 2] < 0) return match.decline("an axis of size 1 is padded");
    moved[2 * (*axes)[i / 2] + i % 2] = margins[i];
  }
  Patch patch(match.graph);
  Outlets operands = match.node.inputs;
  operands[0] = y[0][0];
  operands[1] = patch.constant(Tensor::from_ints(*y[1].fact().type, {std::ssize(shapes->first), 2}, moved));
  return replace_reshaped(match, patch, patch.add(match.node.op, operands));
}

}  // namespace

Rewrite reshape_merging() { return {"merge_reshapes", merge_reshapes}; }

std::vector<Rewrite> reshapes() {
  return {reshape_merging(),
          {"simplify_target_shape", simplify_target_shape},
          {"merge_reshape_into_reduction", merge_reshape_into_reduction},
          {"sink_reshape", sink_reshape},
          {"sink_reshape_past_rows", sink_reshape_past_rows},
          {"sink_reshape_past_pad", sink_reshape_past_pad}};
}

}  // namespace tract::declutter
