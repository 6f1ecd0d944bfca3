// Reshapes sink towards the outputs, where they meet and cancel.
#include <algorithm>

#include "core/graph/leaves.h"
#include "core/ops/matmul.h"
#include "core/ops/normalise.h"
#include "core/ops/view.h"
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
  if (!reduce || !y[0].is_private()) return std::nullopt;
  Patch patch(match.graph);
  const Outlet other = patch.add(make_op<ops::Reduce>(reduce->fn, !reduce->keep_dims), y[0].node().inputs);
  return have_same_shape(patch.fact(other), y.fact()) ? match.replace(patch, other) : std::nullopt;
}

Dims without_leading_units(Dims dims) {
  dims.erase(dims.begin(), std::ranges::find_if_not(dims, is_unit));
  return dims;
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
  // Failing that, the two shapes may differ in axes of size 1 alone.
  Dims result(to.size(), 1);
  int64_t target = int64_t(to.size()) - 1;
  for (size_t back = 1; back <= own.size(); ++back) {
    const Dim& dim = from[from.size() - back];
    if (is_unit(dim)) continue;
    while (target >= 0 && is_unit(to[target])) --target;
    if (target < 0 || !same_size(dim, to[target])) return std::nullopt;
    result[target--] = own[own.size() - back];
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

bool works_on_rows(Value y) {
  const auto* product = y.as<ops::MatMul>();
  return y.as<ops::Softmax>() || y.as<ops::LayerNorm>() ||
         (product && !product->transpose_a && y[1].fact().rank() == 2);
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
    if (!view.is_private() && !meets_a_reshape(y)) continue;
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
  if (!works_on_rows(y) || !y[0].is_reshaped() || !meets_a_reshape(y)) return std::nullopt;
  const Value x = y[0][0];
  if (x.fact().rank() < 2 || !same_size(x.fact().dim(-1), y[0].fact().dim(-1))) {
    return match.decline("the reshape changes the rows");
  }
  const auto* product = y.as<ops::MatMul>();
  Outlets operands = match.node.inputs;
  operands[0] = x;
  Patch patch(match.graph);
  const OpPtr op = product ? make_op<ops::MatMul>(false, product->transpose_b) : match.node.op;
  return replace_reshaped(match, patch, patch.add(op, operands));
}

}  // namespace

Rewrite reshape_merging() { return {"merge_reshapes", merge_reshapes}; }

std::vector<Rewrite> reshapes() {
  return {reshape_merging(),
          {"simplify_target_shape", simplify_target_shape},
          {"merge_reshape_into_reduction", merge_reshape_into_reduction},
          {"sink_reshape", sink_reshape},
          {"sink_reshape_past_rows", sink_reshape_past_rows}};
}

}  // namespace tract::declutter
