#pragma once

#include "app/open_model.h"
#include "core/graph/analysis.h"
#include "core/runtime/plan.h"

namespace tract::app {

/// The stage `analyse`: solves the facts, names the inputs' unknown dims and applies `--set`.
/// With a log, conflicts are recorded; without one, the first is thrown.
void analyse_model(OpenModel& model, const Options& options, AnalysisLog* log = nullptr);

/// Narrows the analysed inputs to the shapes of these values, so that the passes see every size.
void fit_to_inputs(OpenModel& model, const Tensors& inputs);

/// The passes that lead to `declutter` or to `optimize`.
Pipeline pipeline_to(Stage stage);

/// Takes an analysed graph to a stage, to be shown or written.
void advance(Graph& graph, Stage stage, PassLog* log = nullptr);

/// Takes an analysed graph towards a stage, to be run: a plan with the options that it gives does the rest.
PlanOptions prepare_to_run(Graph& graph, Stage stage);

}  // namespace tract::app
