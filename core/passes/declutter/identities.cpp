// Nodes that do nothing, or less than they seem to.
#include <algorithm>

#include "core/ops/array/gather.h"
#include "core/ops/array/join.h"
#include "core/ops/array/pad.h"
#include "core/ops/array/repeat.h"
#include "core/ops/array/select.h"
#include "core/ops/array/shape.h"
#include "core/ops/array/slice.h"
#include "core/ops/array/view.h"
#include "core/ops/deferred.h"
#include "core/ops/math/equality.h"
#include "core/ops/math/matmul.h"
#include "core/passes/declutter/rewrites.h"
#include "core/passes/declutter/value.h"

namespace tract::declutter {
namespace {

// identity(x) = x, and so is a cast to the type of x
Result drop_identity(Match& match) {
  const auto* cast = match.node.as<ops::Cast>();
  if (!match.node.as<ops::Identity>() && !(cast && match.fact(match.input(0)).type == cast->to)) return std::nullopt;
  return match.replace(match.input(0));
}

bool keeps_order(const Match& match) {
  const Node& node = match.node;
  if (const auto* slice = dynamic_cast<const ops::SliceOp*>(node.op.get())) {
    const std::optional<ops::SliceLayout> layout = slice->layout(match.graph.input_facts(match.id));
    const auto runs_forwards = [](const ops::AxisRange& range) { return range.step == 1 || range.count == 1; };
    return layout && std::ranges::all_of(layout->ranges, runs_forwards);
  }
  return node.as<ops::Tile>() || node.as<ops::BroadcastTo>() || node.as<ops::Pad>() || node.as<ops::Pack>() ||
         node.as<ops::Concat>() || node.as<ops::Split>() || node.as<ops::Unpack>() || node.as<ops::Reduce>();
}

// A slice, join, repetition, padding or reduction that gives as many elements as it takes is at most a reshape.
Result drop_idle_copy(Match& match) {
  if (match.node.outputs.size() != 1 || match.node.inputs.empty() || match.node.op->is_view()) return std::nullopt;
  const Value y(match);
  if (y.fact().value || y.is_elementwise() || !same_size(y.fact().size(), y[0].fact().size()) || !keeps_order(match))
    return std::nullopt;
  Patch patch(match.graph);
  return replace_reshaped(match, patch, y[0]);
}

// concat(split(x)) = x and pack(unpack(x)) = x, in order and along one axis
Result drop_rejoin(Match& match) {
  const Value y(match);
  const auto* pack = y.as<ops::Pack>();
  if ((!pack && !y.as<ops::Concat>()) || match.node.inputs.empty()) return std::nullopt;
  const auto* unpack = y[0].as<ops::Unpack>();
  if (pack ? !unpack : !y[0].as<ops::Split>()) return std::nullopt;
  const size_t parts = match.node.inputs.size() - (pack ? 0 : 1);
  if (y[0].node().outputs.size() != parts) return std::nullopt;
  for (uint32_t part = 0; part < parts; ++part) {
    if (match.input(part) != Outlet{match.input(0).node, part}) return match.decline("the parts are rearranged");
  }
  const std::optional<int64_t> joined = pack ? pack->axis : y[parts].fact().integer();
  const std::optional<int64_t> cut = pack ? unpack->axis : y[0][1].fact().integer();
  const std::optional<int> rank = y.fact().rank();
  if (!joined || !cut || !rank || resolve_axis(*joined, *rank) != resolve_axis(*cut, *rank)) {
    return match.decline("the parts are joined along another axis");
  }
  return match.replace(y[0][0]);
}

// select(true, a, b) = a and select(false, a, b) = b
Result drop_decided_select(Match& match) {
  const Value y(match);
  const auto* select = y.as<ops::Select>();
  if (!select) return std::nullopt;
  const std::optional<double> condition = (y[0].as<ops::Fill>() ? y[0][1] : y[0]).uniform();
  if (!condition) return std::nullopt;
  const Value chosen = y[*condition != 0 ? 1 : 2];
  if (!select->by_row && !have_same_shape(chosen.fact(), y.fact())) return match.decline("the choice is broadcast");
  return match.replace(chosen);
}

// zeros_like(x) = fill(the shape of x, 0), which no longer needs x
Result detach_fill(Match& match) {
  const auto* like = match.node.as<ops::FillLike>();
  if (!like) return std::nullopt;
  const Fact& fact = match.fact(match.output());
  if (!fact.is_fixed() || !is_real(*fact.type) || is_quantised(*fact.type)) return std::nullopt;
  Patch patch(match.graph);
  return match.replace(patch, patch.add(make_op<ops::Fill>(),
                                        {patch.ints(*fact.fixed_shape()), patch.constant(*fact.type, like->ones)}));
}

// f(fill(shape, v)) = fill(shape, f(v))
Result compute_before_fill(Match& match) {
  const Value y(match);
  if (!(y.as<ops::Unary>() || y.as<ops::Cast>()) || !y[0].as<ops::Fill>()) return std::nullopt;
  Patch patch(match.graph);
  return match.replace(patch, patch.add(y[0].node().op, {y[0][0], patch.add(match.node.op, {y[0][1]})}));
}

// gather(table, fill(shape, i)) = broadcast(table[i]), as for token types that all are 0
Result gather_before_fill(Match& match) {
  const Value y(match);
  const auto* gather = y.as<ops::Gather>();
  if (!gather || gather->batch_dims != 0 || !y[1].as<ops::Fill>() || y[2].fact().integer() != 0) return std::nullopt;
  // An empty gather takes any index.
  const int64_t index = y[1][1].fact().integer().value_or(-1);
  if (index < 0 || !(y[0].fact().dim(0) - index).is_at_least(1)) return match.decline("the index may be out of range");
  const std::optional<Dims>& shape = y.fact().shape;
  if (!shape || !follow_from_inputs(match.graph, *shape)) return match.decline("too little of the shape is known");
  Patch patch(match.graph);
  const Outlet row = patch.add(match.node.op, {y[0], patch.constant(Type::I64, double(index)), y[2]});
  const Outlet target = ops::dims_constant(patch, *shape, {std::ssize(*shape)}, Type::I64);
  return match.replace(patch, patch.add(make_op<ops::BroadcastTo>(), {row, target}));
}

// f(x, broadcast(v)) = f(x, v), where x has the whole shape anyway
Result drop_broadcast(Match& match) {
  const Value y(match);
  const auto* binary = y.as<ops::Binary>();
  for (size_t slot = 0; binary && slot < 2; ++slot) {
    const Value spread = y[slot];
    if (!spread.as<ops::Fill>() && !spread.as<ops::BroadcastTo>()) continue;
    const Value shape = spread[spread.as<ops::Fill>() ? 0 : 1], x = y[1 - slot];
    const auto* question = shape.as<ops::ShapeOf>();
    const bool is_shaped_like_x = question && question->question == ops::ShapeQuestion::Shape && shape[0] == x;
    if (!is_shaped_like_x && !fits_in(spread.fact(), x.fact())) continue;
    Outlets operands = match.node.inputs;
    operands[slot] = spread[spread.as<ops::Fill>() ? 1 : 0];
    Patch patch(match.graph);
    return match.replace(patch, ops::binary(patch, binary->fn, operands[0], operands[1]));
  }
  return std::nullopt;
}

// x [1, ..., k, n] = x [k, n], for constant weights whose leading axes add nothing to the result
Result drop_unit_batch(Match& match) {
  const Value y(match);
  if (!y.as<ops::MatMul>()) return std::nullopt;
  const Tensor& weights = y[1].fact().value;
  if (!weights || weights.rank() == 2 || y[0].fact().rank() < weights.rank()) return std::nullopt;
  if (volume(std::span(weights.shape()).first(weights.rank() - 2)) != 1) return std::nullopt;
  Patch patch(match.graph);
  const Outlet matrix = patch.constant(weights.reshaped({weights.dim(-2), weights.dim(-1)}));
  return match.replace(patch, patch.add(match.node.op, {y[0], matrix}));
}

// Shape arithmetic whose result is known in terms of the inputs' symbols is a constant over those symbols.
Result fold_symbolic_shapes(Match& match) {
  const Node& node = match.node;
  if (node.inputs.empty() || node.outputs.empty() || node.op->purity() != Purity::Pure) return std::nullopt;
  const auto is_known = [&](const Output& output) {
    const Fact& fact = output.fact;
    return fact.value || (fact.elements && fact.is_fixed() && follow_from_inputs(match.graph, *fact.elements));
  };
  const auto is_symbolic = [](const Output& output) { return !output.fact.value; };
  if (!std::ranges::all_of(node.outputs, is_known) || std::ranges::none_of(node.outputs, is_symbolic)) {
    return std::nullopt;
  }
  Patch patch(match.graph);
  for (uint32_t port = 0; port < node.outputs.size(); ++port) {
    const Fact& fact = node.outputs[port].fact;
    patch.replace(match.output(port), fact.value
                                          ? patch.constant(fact.value)
                                          : ops::dims_constant(patch, *fact.elements, *fact.fixed_shape(), *fact.type));
  }
  return patch;
}

// lenient_equal(a, b) = equal(a, b), if their shapes broadcast
Result drop_leniency(Match& match) {
  const auto* equality = match.node.as<ops::LenientEquality>();
  if (!equality) return std::nullopt;
  if (!ops::do_broadcast(match.fact(match.input(0)), match.fact(match.input(1))).value_or(false))
    return match.decline("the shapes may not broadcast");
  Patch patch(match.graph);
  return match.replace(patch, patch.add(make_op<ops::Binary>(equality->strict.fn), match.node.inputs));
}

// deferred(x) = the ops that it stands for, once enough is known to choose them
Result expand_deferred(Match& match) {
  const auto* deferred = match.node.as<ops::Deferred>();
  if (!deferred) return std::nullopt;
  try {
    Patch patch(match.graph);
    const Outlets results = deferred->expand(patch, match.node.inputs);
    for (uint32_t port = 0; port < results.size(); ++port) patch.replace(match.output(port), results[port]);
    return patch;
  } catch (const ops::NotYetKnown& missing) {
    return match.decline(missing.what());
  }
}

}  // namespace

std::vector<Rewrite> identities() {
  // A copy that only reshapes goes before it can be folded, so that tied weights stay one tensor.
  return {
      {"drop_identity", drop_identity},
      {"drop_idle_copy", drop_idle_copy},
      constant_folding(),
      {"fold_symbolic_shapes", fold_symbolic_shapes},
      {"expand_deferred", expand_deferred},
      {"drop_rejoin", drop_rejoin},
      {"drop_decided_select", drop_decided_select},
      {"drop_leniency", drop_leniency},
      {"detach_fill", detach_fill},
      {"compute_before_fill", compute_before_fill},
      {"drop_broadcast", drop_broadcast},
      {"drop_unit_batch", drop_unit_batch},
      {"gather_before_fill", gather_before_fill},
  };
}

}  // namespace tract::declutter
