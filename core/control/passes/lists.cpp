// A list that is just the frames of a tensor need not be made.
#include <algorithm>

#include "core/control/frames.h"
#include "core/control/list.h"
#include "core/control/list_ops.h"
#include "core/control/passes/rewrites.h"
#include "core/ops/array/gather.h"
#include "core/ops/array/repeat.h"

namespace tract::ops {
namespace {

// Whether the indices are 0, 1, 2... up to `length`.
bool counts_to(const Match& match, Outlet indices, const Dim& length) {
  const Fact& fact = match.fact(indices);
  if (fact.rank() != 1 || !same_size(fact.dim(0), length)) return false;
  if (const std::optional<Ints> all = fact.ints()) {
    return std::ranges::all_of(*all, [next = int64_t{0}](int64_t index) mutable { return index == next++; });
  }
  const Node& range = match.graph.node(indices);
  return range.as<Range>() && match.fact(range.inputs[0]).integer() == 0 && match.fact(range.inputs[2]).integer() == 1;
}

}  // namespace

// scatter(list of n or no items, x of n frames, 0...n) = list(x)
std::optional<Patch> unstack_to_list(Match& match) {
  const ListOp* op = as_list_op(match.node, ListFn::Scatter);
  if (!op) return std::nullopt;
  const Dim before = list_length(match.fact(match.input(0))), frames = match.fact(match.input(1)).dim(0);
  if (before.integer() != 0 && !same_size(before, frames)) return match.decline("the list may be longer");
  if (op->checks.keeps_length && !same_size(before, frames)) return match.decline("the list may be too short");
  if (op->checks.writes_once && !is_blank_list(match.fact(match.input(0))))
    return match.decline("an item may be set already");
  if (!counts_to(match, match.input(2), frames)) return match.decline("the indices may be out of order");
  Outlets operands = {match.input(1)};
  const Node& blank = match.graph.node(match.input(0));
  if (as_list_op(blank, ListFn::Reserve)) operands.push_back(blank.inputs[0]);  // its item shape still holds
  Patch patch(match.graph);
  return match.replace(patch, patch.add(make_op<ListOp>(ListFn::FromTensor), operands));
}

// stack(list(x)) = x, and list(x)[i] = x[i]
std::optional<Patch> read_stacked_list(Match& match) {
  const auto* op = match.node.as<ListOp>();
  if (!op || (op->fn != ListFn::Stack && op->fn != ListFn::Gather && op->fn != ListFn::Get)) return std::nullopt;
  const Node& list = match.graph.node(match.input(0));
  if (!as_list_op(list, ListFn::FromTensor) || match.fact(list.inputs[0]).type != op->type) return std::nullopt;
  const Outlet x = list.inputs[0];
  const auto holds = [&](Outlet item_shape) { return takes_item(match.fact(item_shape), frame_of(match.fact(x))); };
  if ((list.inputs.size() > 1 && !holds(list.inputs[1])) || (op->fn != ListFn::Get && !holds(match.node.inputs.back())))
    return match.decline("the frames may not have the shape that is declared");
  if (op->checks.length && match.fact(x).dim(0) != *op->checks.length)
    return match.decline("the list may not have the length that is declared");
  if (op->fn == ListFn::Stack) return match.replace(x);
  if (match.fact(match.input(1)).rank() != (op->fn == ListFn::Gather ? 1 : 0)) return std::nullopt;
  if (counts_to(match, match.input(1), match.fact(x).dim(0))) return match.replace(x);
  Patch patch(match.graph);
  return match.replace(patch, patch.add(make_op<Gather>(), {x, match.input(1), patch.constant(Type::I32, 0)}));
}

}  // namespace tract::ops
