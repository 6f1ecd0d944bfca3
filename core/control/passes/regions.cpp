// Rewrites for any op that holds graphs.
#include <algorithm>

#include "core/control/assertion.h"
#include "core/control/branch.h"
#include "core/control/passes/body_builder.h"
#include "core/control/passes/rewrites.h"
#include "core/control/scan.h"
#include "core/graph/analysis.h"
#include "core/graph/leaves.h"

namespace tract::ops {
namespace {

bool knows_less(const Graph& body, const Facts& arguments) {
  Solver solver;
  for (size_t i = 0; i < arguments.size(); ++i) {
    Fact known = body.fact(body.inputs()[i].outlet);
    solver.equals(Port(&known), arguments[i]);
  }
  return solver.lesson_count() > 0;
}

// What the outputs that are wanted, the effects and a loop's condition need.
class Liveness {
 public:
  Liveness(const Node& node, const std::vector<bool>& wanted)
      : arguments(as_region_op(*node.op)->body(0).inputs().size()),
        outputs(wanted.size()),
        node_(node),
        region_(*as_region_op(*node.op)) {
    for (const auto& body : region_.bodies()) {
      const size_t index = is_seen_.size();
      is_seen_.emplace_back(body->size());
      if (!gives_results(node, index)) pending_.emplace_back(index, body->outputs()[0].outlet.node);
      for (const NodeId id : body->sequence()) {
        if (body->node(id).op && body->node(id).op->purity() == Purity::Effect) pending_.emplace_back(index, id);
      }
    }
    for (size_t port = 0; port < wanted.size(); ++port) {
      if (wanted[port]) need_output(port);
    }
    while (!pending_.empty()) visit_next();
  }

  std::vector<bool> arguments, outputs;

 private:
  void need_output(size_t port) {
    outputs[port] = true;
    if (port < region_.layout.carried) arguments[port] = true;
    for (size_t index = 0; index < is_seen_.size(); ++index) {
      if (gives_results(node_, index)) pending_.emplace_back(index, region_.body(index).outputs()[port].outlet.node);
    }
  }

  void visit_next() {
    const auto [index, id] = pending_.back();
    pending_.pop_back();
    if (is_seen_[index][id]) return;
    is_seen_[index][id] = true;
    const Graph& body = region_.body(index);
    for (const Outlet input : body.node(id).inputs) pending_.emplace_back(index, input.node);
    if (!body.node(id).as<Source>()) return;
    const size_t position = *input_position(body, {id, 0});
    arguments[position] = true;
    if (position < region_.layout.carried) need_output(position);
  }

  const Node& node_;
  const RegionOp& region_;
  std::vector<std::vector<bool>> is_seen_;
  std::vector<std::pair<size_t, NodeId>> pending_;
};

}  // namespace

// if(true, a, b) = a
std::optional<Patch> take_branch(Match& match) {
  const auto* branch = match.node.as<Branch>();
  const std::optional<size_t> chosen = branch ? branch->chosen(match.fact(match.input(0))) : std::nullopt;
  if (!chosen) return std::nullopt;
  Patch patch(match.graph);
  const Outlets results =
      patch.inline_graph(branch->body(*chosen), {match.node.inputs.begin() + 1, match.node.inputs.end()});
  for (uint32_t port = 0; port < results.size(); ++port) patch.replace(match.output(port), results[port]);
  patch.remove(match.id);
  return patch;
}

// assert(true) does nothing
std::optional<Patch> drop_true_assertion(Match& match) {
  if (!match.node.as<Assert>() || match.fact(match.input(0)).integer() != 1) return std::nullopt;
  Patch patch(match.graph);
  patch.remove(match.id);
  return patch;
}

// await(a constant, an input or what is awaited already) does nothing
std::optional<Patch> drop_idle_await(Match& match) {
  if (!match.node.as<Await>()) return std::nullopt;
  const Node& awaited = match.graph.node(match.input(0));
  const auto awaits_earlier = [&](NodeId id) { return id < match.id && match.graph.node(id).as<Await>(); };
  const bool is_leaf = awaited.as<Const>() || awaited.as<SymbolicConst>() || awaited.as<Source>();
  if (!is_leaf && std::ranges::none_of(match.graph.output(match.input(0)).readers, awaits_earlier)) return std::nullopt;
  Patch patch(match.graph);
  patch.remove(match.id);
  return patch;
}

// A constant argument moves into the bodies, and they learn the facts of the others.
std::optional<Patch> settle_bodies(Match& match) {
  const RegionOp* region = region_with_bodies(match.node);
  if (!region) return std::nullopt;
  const Facts arguments = region->arguments(match.graph.input_facts(match.id));
  std::vector<bool> stays(arguments.size(), true);
  for (size_t i = region->layout.carried + region->layout.scanned; i < stays.size(); ++i)
    stays[i] = !arguments[i].value;
  try {
    const auto is_behind = [&](const auto& body) { return knows_less(*body, arguments); };
    if (!std::ranges::count(stays, false) && std::ranges::none_of(region->bodies(), is_behind)) return std::nullopt;
  } catch (const Conflict&) {
    return match.decline("its arguments do not fit its body");
  }

  BodyBuilder draft(match);
  for (Graph& body : draft.bodies) {
    bind_symbols(body, match_inputs(body, arguments));
    reinfer_tolerantly(body, arguments);
    const auto has_shape = [&](const NamedOutlet& output) { return body.fact(output.outlet).shape.has_value(); };
    // A scan of no frames still needs the shapes of its results.
    if (match.node.as<Scan>() && !std::ranges::all_of(body.outputs(), has_shape))
      return match.decline("its arguments do not fit its body");
    for (size_t i = 0; i < stays.size(); ++i) {
      if (!stays[i]) body.set_op(body.inputs()[i].outlet.node, make_op<Const>(arguments[i].value));
    }
  }
  draft.keep_arguments(stays);
  return std::move(draft).finish();
}

// Drops the outputs, carried values and arguments that nothing needs. A stacked output whose frames are those of a
// scanned input is replaced by that input.
std::optional<Patch> prune_region(Match& match) {
  const RegionOp* region = region_with_bodies(match.node);
  if (!region) return std::nullopt;
  const auto [selectors, carried, scanned] = region->layout;
  std::vector<bool> wanted(match.node.outputs.size());
  std::vector<std::pair<uint32_t, size_t>> passed_on;
  for (uint32_t port = 0; port < wanted.size(); ++port) {
    wanted[port] = match.graph.uses(match.output(port)) > 0;
    if (!wanted[port] || scanned == 0 || port < carried) continue;
    const std::optional<size_t> source = input_position(region->body(0), region->body(0).outputs()[port].outlet);
    if (!source || *source < carried || *source >= carried + scanned) continue;
    passed_on.emplace_back(port, *source);
    wanted[port] = false;
  }
  Liveness live(match.node, wanted);
  const auto frames = live.arguments.begin() + ptrdiff_t(carried);
  if (scanned > 0 && !std::count(frames, frames + ptrdiff_t(scanned), true)) *frames = true;  // it gives the length
  if (!std::ranges::count(live.arguments, false) && !std::ranges::count(live.outputs, false)) return std::nullopt;

  BodyBuilder draft(match);
  for (const auto& [port, source] : passed_on) draft.patch.replace(match.output(port), match.input(source));
  draft.keep_outputs(live.outputs);
  draft.keep_arguments(live.arguments);
  return std::move(draft).finish();
}

}  // namespace tract::ops
