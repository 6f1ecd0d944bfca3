#pragma once

#include "core/graph/analysis.h"
#include "core/model/options.h"
#include "core/runtime/plan.h"
#include "core/runtime/profiler.h"

namespace tract {

/// Every pass, for every format: normalisation, idioms, then code generation.
Pipeline full_pipeline(const Arithmetic& arithmetic = {});

/// The passes that lead to `declutter` or to `optimize`.
Pipeline pipeline_to(Stage stage, const Arithmetic& arithmetic = {});

/// Takes an analysed graph to a stage, to be shown or written.
void advance(Graph& graph, Stage stage, PassLog* log = nullptr, const Arithmetic& arithmetic = {});

/// Takes an analysed graph towards a stage, to be run: a plan with the options that it gives does the rest.
PlanOptions prepare_to_run(Graph& graph, Stage stage, const Arithmetic& arithmetic = {});

/// For `-v`.
void log_stage(std::string_view stage, const Graph& graph, const Stopwatch& clock);

}  // namespace tract
