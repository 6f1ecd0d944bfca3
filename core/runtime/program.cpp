#include "core/runtime/program.h"

#include <set>
#include <utility>

#include "core/graph/analysis.h"
#include "core/graph/leaves.h"
#include "core/passes/driver.h"
#include "core/runtime/fallback.h"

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

// No plan could bind these symbols.
void forget_symbols(Fact& fact) {
  if (!fact.shape) return;
  for (Dim& dim : *fact.shape) dim = dim.is_symbolic() ? Dim() : dim;
}

// Gives whether the inputs told the graph anything new.
bool specialise(Graph& graph, Facts inputs) {
  const Bindings bindings = match_inputs(graph, inputs);
  bool is_refined = false;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Fact& declared = graph.fact(graph.inputs()[i].outlet);
    Solver().equals(Port(&inputs[i]), declared.bind(bindings));
    is_refined |= inputs[i] != declared;
    forget_symbols(inputs[i]);
  }
  bind_symbols(graph, bindings);
  // Forwards only: a shape that the readers of a tensor merely need must be checked, not trusted.
  reinfer(graph, inputs);
  return is_refined;
}

}  // namespace

Program::Program(Graph source, const Facts& inputs, PlanOptions given)
    : graph(std::move(source)), options(std::move(given)) {
  const kernels::IsaScope scope(options.isa);
  // It is taken out of the options, which the plans of bodies get too.
  const auto fallback = std::exchange(options.fallback, nullptr);
  if (fallback && fallback->is_needed(match_inputs(fallback->graph, inputs))) graph = fallback->graph;
  if (specialise(graph, inputs) && !options.declutter.empty()) run_passes(graph, options.declutter);
  lower();
  schedule = Schedule(graph, nullptr, options.carried);
}

Program::Program(Graph source, const SizePattern& pattern, PlanOptions given)
    : graph(std::move(source)), options(std::move(given)) {
  const kernels::IsaScope scope(options.isa);
  options.fallback = nullptr;
  bind_symbols(graph, pattern.fixed);
  merge_symbols(graph, pattern.equal);
  reinfer(graph, graph.input_facts());
  if (pattern != SizePattern()) run_passes(graph, options.declutter);
  graph.compact();
  size_checks = SizeChecks(graph, open_facts);
  lower();
  schedule = Schedule(graph, &open_facts, 0);
}

void Program::lower() {
  // A body is lowered by its own plan, which knows its shapes.
  run_each_pass(graph, options.codegen);
  refuse_opaque_nodes(graph);
}

}  // namespace tract
