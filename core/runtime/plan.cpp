#include "core/runtime/plan.h"

#include <set>
#include <utility>

#include "core/graph/analysis.h"
#include "core/graph/leaves.h"
#include "core/passes/driver.h"
#include "core/runtime/fallback.h"
#include "core/runtime/schedule.h"

namespace tract {
namespace {

void refuse_opaque_nodes(const Graph& graph) {
  std::optional<Error> refusal;
  std::set<std::string> named;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph.node(id);
    const auto* opaque = node.as<Opaque>();
    if (!opaque || !named.insert(opaque->op).second) continue;
    if (refusal) {
      refusal->details.push_back(fmt::format("nor can it run {}, as at '{}'", opaque->op, node.name));
      continue;
    }
    refusal.emplace(opaque->reason.empty() ? "tract does not support the op " + opaque->op : opaque->reason);
    node.blame(*refusal);
    refusal->hint = "cut the graph around it with --input-node or --output-node; 'dump' shows what cannot run";
  }
  if (refusal) throw Error(*refusal);
}

// Gives whether the inputs told the graph anything new.
bool specialise(Graph& graph, Facts inputs) {
  const Bindings bindings = match_inputs(graph, inputs);
  bool is_refined = false;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Fact& declared = graph.fact(graph.inputs()[i].outlet);
    Solver().equals(Port(&inputs[i]), declared.bind(bindings));
    is_refined |= inputs[i] != declared;
  }
  bind_symbols(graph, bindings);
  // Forwards only: a shape that the readers of a tensor merely need must be checked, not trusted.
  reinfer(graph, inputs);
  return is_refined;
}

}  // namespace

Plan::Plan(Graph graph, const Facts& inputs, PlanOptions options)
    : graph_(std::move(graph)), options_(std::move(options)) {
  const kernels::IsaScope scope(options_.isa);
  // It is taken out of the options, which the plans of bodies get too.
  if (const auto fallback = std::exchange(options_.fallback, nullptr); fallback && fallback->is_needed(inputs)) {
    graph_ = fallback->graph;
  }
  if (specialise(graph_, inputs) && !options_.declutter.empty()) run_passes(graph_, options_.declutter);
  // A body is lowered by its own plan, which knows its shapes.
  for (const Pass& pass : options_.codegen) run_passes_outside_bodies(graph_, {pass});
  graph_.compact();
  refuse_opaque_nodes(graph_);
  schedule_ = std::make_unique<Schedule>(graph_, options_);
}

Plan::~Plan() = default;

size_t Plan::arena_bytes() const { return schedule_->arena_bytes; }

}  // namespace tract
