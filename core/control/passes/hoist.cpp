// Work that does not depend on earlier iterations moves out of loops.
#include <algorithm>
#include <map>
#include <utility>

#include "core/control/loop.h"
#include "core/control/passes/body_builder.h"
#include "core/control/passes/fallibility.h"
#include "core/control/passes/rewrites.h"
#include "core/control/scan.h"
#include "core/graph/leaves.h"
#include "core/ops/array/join.h"
#include "core/ops/build.h"
#include "core/ops/math/matmul.h"

namespace tract::ops {
namespace {

/// How a tensor of a body changes from one iteration to the next, from the least to the most.
enum class Variance { Constant, Invariant, Frame, Carried };

bool is_constant(const Node& node) { return node.as<Const>() || node.as<SymbolicConst>(); }

// Whether each run of the loop gets to every node of that body. An assertion may stop it halfway.
bool always_runs(const Match& match, size_t index) {
  const RegionOp& region = *as_region_op(*match.node.op);
  const Graph& body = region.body(index);
  const auto is_effect = [&](NodeId id) { return body.node(id).op && body.node(id).op->purity() == Purity::Effect; };
  if (std::ranges::any_of(body.sequence(), is_effect)) return false;
  const Facts in = match.graph.input_facts(match.id);
  if (const auto* loop = match.node.as<While>())
    return index == While::kCondition || loop->is_entered(in).value_or(false);
  return region.iterations(index, in).integer() > 0;
}

// The op that does for all frames at once what the node does for one. Null if there is none, or if it would take far
// more memory than the frames do.
OpPtr over_all_frames(const Graph& body, const Node& node, const std::vector<Variance>& variances) {
  const auto is_frame = [&](size_t slot) { return variances[node.inputs[slot].node] == Variance::Frame; };
  const Fact& result = node.outputs[0].fact;
  if (node.as<Unary>() || node.as<Cast>()) return node.op;
  if (const auto* product = node.as<MatMul>()) {
    const bool is_projection = !is_frame(1) && !product->transpose_a && body.fact(node.inputs[1]).rank() == 2;
    return is_projection ? make_op<MatMul>(false, product->transpose_b) : nullptr;
  }
  const auto* op = node.as<Binary>();
  for (size_t slot = 0; op && slot < 2; ++slot) {
    const Fact& operand = body.fact(node.inputs[slot]);
    if (is_frame(slot) && !(operand.shape && same_sizes(*operand.shape, *result.shape))) return nullptr;
  }
  if (!op) return nullptr;
  return op->operands == Operands::Bias && !is_frame(1) ? node.op : make_op<Binary>(op->fn);
}

/// Which nodes of a body can go before the loop, and as what. Unless the body is sure to run, they must not fail there.
struct Hoisting {
  Hoisting(const Graph& body, const RegionOp::Layout& layout, bool is_sure_to_run)
      : variances(body.size(), Variance::Carried) {
    for (size_t i = layout.carried; i < body.inputs().size(); ++i) {
      variances[body.inputs()[i].outlet.node] =
          i < layout.carried + layout.scanned ? Variance::Frame : Variance::Invariant;
    }
    for (const NodeId id : body.order()) {
      const Node& node = body.node(id);
      if (is_constant(node)) variances[id] = Variance::Constant;
      Variance variance = Variance::Constant;
      for (const Outlet input : node.inputs) variance = std::max(variance, variances[input.node]);
      const auto is_known = [](const Output& output) { return output.fact.type && output.fact.has_known_dims(); };
      if (variance == Variance::Constant || variance == Variance::Carried || node.op->purity() != Purity::Pure ||
          !node.op->has_eval() || !std::ranges::all_of(node.outputs, is_known)) {
        continue;
      }
      // With no frames, the op has no values to fail on.
      const bool is_frame = variance == Variance::Frame;
      if (!is_sure_to_run && !(is_frame ? shapes_always_fit(body, node) : cannot_fail(body, node))) continue;
      const OpPtr op = is_frame ? over_all_frames(body, node, variances) : node.op;
      if (!op) continue;
      variances[id] = variance;
      moved.emplace_back(id, op);
    }
  }

  std::vector<Variance> variances;
  std::vector<std::pair<NodeId, OpPtr>> moved;
};

// Adds `op` under the name and origins of `node`.
Outlets add_as(Patch& patch, const Node& node, const OpPtr& op, const Outlets& inputs) {
  Graph single;
  Outlets sources;
  for (size_t i = 0; i < inputs.size(); ++i) sources.push_back(single.add_input({}, {}));
  const NodeId id = single.add_node(node.name, op, sources, node.origins);
  for (uint32_t port = 0; port < op->output_count(); ++port) single.add_output({}, {id, port});
  return patch.inline_graph(single, inputs);
}

void move_out(const Match& match, BodyBuilder& draft, size_t index, const Hoisting& hoisting) {
  const Graph& body = as_region_op(*match.node.op)->body(index);
  std::map<Outlet, Outlet> outside;
  for (size_t i = 0; i < body.inputs().size(); ++i) outside[body.inputs()[i].outlet] = match.input(i);
  for (const auto& [id, op] : hoisting.moved) {
    Outlets inputs;
    for (const Outlet input : body.node(id).inputs) {
      inputs.push_back(outside.contains(input) ? outside[input] : draft.patch.add(body.node(input).op, {}));
    }
    const Outlets outputs = add_as(draft.patch, body.node(id), op, inputs);
    for (uint32_t port = 0; port < outputs.size(); ++port) outside[{id, port}] = outputs[port];
  }
  std::vector<std::pair<Outlet, Outlet>> arrivals;
  const auto stays = [&](NodeId reader) { return hoisting.variances[reader] == Variance::Carried; };
  for (const auto& [id, op] : hoisting.moved) {
    for (uint32_t port = 0; port < op->output_count(); ++port) {
      const Output& output = body.output({id, port});
      if (output.fetches == 0 && std::ranges::none_of(output.readers, stays)) continue;
      const auto role =
          hoisting.variances[id] == Variance::Frame ? BodyBuilder::Role::Scanned : BodyBuilder::Role::Invariant;
      arrivals.emplace_back(Outlet{id, port}, draft.add_argument(body.node(id).name, outside[{id, port}], role)[index]);
    }
  }
  Patch patch(draft.bodies[index]);
  for (const auto& [old, by] : arrivals) patch.replace(old, by);
  std::move(patch).apply(draft.bodies[index]);
}

// The parts of the rows, if the node is concat(parts) · weights, and some part is a frame.
std::optional<Outlets> mixed_parts(const Graph& step, const Node& node, const std::vector<Variance>& variances) {
  const auto* product = node.as<MatMul>();
  if (!product || product->transpose_a || product->transpose_b) return std::nullopt;
  const Node& rows = step.node(node.inputs[0]);
  if (!rows.as<Concat>() || variances[node.inputs[1].node] > Variance::Invariant) return std::nullopt;
  const int64_t axis = step.fact(rows.inputs.back()).integer().value_or(0);
  if (rows.outputs[0].fact.rank() != 2 || step.fact(node.inputs[1]).rank() != 2 || (axis != 1 && axis != -1)) {
    return std::nullopt;
  }
  const Outlets parts(rows.inputs.begin(), rows.inputs.end() - 1);
  const auto is_frame = [&](Outlet part) { return variances[part.node] == Variance::Frame; };
  const auto has_width = [&](Outlet part) { return step.fact(part).dim(1).integer() > 0; };
  const std::optional<Type> type = node.outputs[0].fact.type;
  if (!shapes_always_fit(step, node)) return std::nullopt;  // slices of the weights would hide that they do not
  // In f16 or bf16, the partial products would add a rounding.
  if (!std::ranges::any_of(parts, is_frame) || !std::ranges::all_of(parts, has_width) ||
      (type != Type::F32 && type != Type::F64)) {
    return std::nullopt;
  }
  return parts;
}

}  // namespace

// What is the same in every iteration is computed once, and what depends only on a frame, once for all the frames.
std::optional<Patch> hoist(Match& match) {
  if (!match.node.as<While>() && !match.node.as<Scan>()) return std::nullopt;
  const RegionOp& region = *as_region_op(*match.node.op);
  for (size_t index = 0; index < region.bodies().size(); ++index) {
    try {
      const Hoisting hoisting(region.body(index), region.layout, always_runs(match, index));
      if (hoisting.moved.empty()) continue;
      BodyBuilder draft(match);
      move_out(match, draft, index, hoisting);
      return std::move(draft).finish();
    } catch (const Error& error) {
      return match.decline(error.message());  // it counts only if the loop runs
    }
  }
  return std::nullopt;
}

// In a step, concat(x, h) · W = x · W[:n] + h · W[n:], so that the product of the frame x can be hoisted.
std::optional<Patch> split_step_product(Match& match) {
  const auto* scan = match.node.as<Scan>();
  if (!scan) return std::nullopt;
  const Graph& step = scan->body(0);
  const std::vector<Variance> variances = Hoisting(step, scan->layout, always_runs(match, 0)).variances;
  for (const NodeId id : step.order()) {
    const std::optional<Outlets> parts = mixed_parts(step, step.node(id), variances);
    if (!parts) continue;
    BodyBuilder draft(match);
    Patch patch(draft.bodies[0]);
    std::optional<Outlet> sum;
    Dim row = 0;
    for (const Outlet part : *parts) {
      const Dim next = row + step.fact(part).dim(1);
      const Outlet weights = slice(patch, step.node(id).inputs[1], 0, std::exchange(row, next), next);
      const Outlet term = patch.add(make_op<MatMul>(false, false, true), {part, weights});
      sum = sum ? binary(patch, BinaryFn::Add, *sum, term) : term;
    }
    patch.replace({id, 0}, *sum);
    std::move(patch).apply(draft.bodies[0]);
    return std::move(draft).finish();
  }
  return std::nullopt;
}

}  // namespace tract::ops
