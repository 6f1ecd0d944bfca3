#include "core/inspect/inspection.h"

#include <algorithm>

#include "core/graph/infer.h"
#include "core/model/conflicts.h"
#include "core/model/pulsing.h"

namespace tract {
namespace {

// Analysis leaves out what nothing needs, such as batch norm's statistics. This infers their facts for display only.
void infer_by_products(Graph& graph) {
  std::vector<bool> is_needed(graph.size());
  for (const NodeId id : graph.order()) is_needed[id] = true;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (is_needed[id] || !graph.node(id).op || graph.node(id).inputs.empty()) continue;
    try {
      const Facts facts = graph.infer_outputs(id);
      for (uint32_t port = 0; port < facts.size(); ++port) graph.mutable_fact({id, port}) = facts[port];
    } catch (const Error&) {
      // It never runs, so it is no conflict.
    }
  }
}

// The first stage at which these options show.
Stage first_stage_for(const RunOptions& run) {
  if (run.precision != Precision::F32) return Stage::Optimize;
  return run.pulse ? Stage::Pulse : Stage::Analyse;
}

}  // namespace

Inspection::Inspection(Model loaded, const RunOptions& run)
    : run(run), stage(run.stage.value_or(first_stage_for(run))), model(std::move(loaded)) {
  const ModelOptions& options = model.options;
  const OptionScope of_model = options.in_force(), of_run = run.in_force();
  const kernels::IsaScope isa(run.isa);
  // The passes would fold a whole model away around the sample in a file.
  if (stage <= Stage::Type || std::ranges::none_of(options.input_specs, [](auto& spec) { return bool(spec.file); })) {
    for (size_t i = 0; i < model.given.size(); ++i) {
      if (model.given[i]) model.graph.mutable_fact(model.graph.inputs()[i].outlet) = Fact::constant(model.given[i]);
    }
  }
  if (stage == Stage::Load && !options.bindings.empty())
    fail_with_hint<UsageError>("--set has no effect at the stage load", "give the sizes with -i");
  if (stage > Stage::Analyse) {
    model.analyse(run.pulse);
    run.arithmetic().check(model.graph);
    if (run.pulse) {
      pulsed = pulse_to_show(model, *run.pulse, stage, run.arithmetic(), advanced_);
    } else {
      advanced_ = model.graph;
      advance(advanced_, stage, nullptr, run.arithmetic());
    }
    listing = list_core_nodes(advanced_);
    return;
  }
  if (stage == Stage::Analyse) {
    model.analyse({}, &log);
    infer_by_products(model.graph);
  }
  listing = list_user_nodes(model);
  conflicts = traced_conflicts(model, log);
  for (const AnalysisLog::Failure& failure : log.failures)
    listing.rows[listing.row_of[failure.node]].conflict = failure.error.what();
}

const Error& error_of(const std::exception_ptr& conflict) {
  try {
    std::rethrow_exception(conflict);
  } catch (const Error& error) {
    return error;
  }
}

}  // namespace tract
