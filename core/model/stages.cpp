#include "core/model/stages.h"

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/passes/driver.h"
#include "core/runtime/fallback.h"
#include "core/runtime/profiler.h"

namespace tract {

void log_stage(std::string_view stage, const Graph& graph, const Stopwatch& clock) {
  log_detail(
      fmt::format("{}: {} after {} us", stage, counted(int64_t(graph.size()), "node"), int64_t(clock.seconds() * 1e6)));
}

Pipeline pipeline_to(Stage stage, const Arithmetic& arithmetic) {
  Pipeline pipeline = full_pipeline(arithmetic);
  if (stage < Stage::Optimize) {
    pipeline.declutter.insert(pipeline.declutter.end(), pipeline.fold_weights.begin(), pipeline.fold_weights.end());
    pipeline.codegen.clear();
  }
  return pipeline;
}

void advance(Graph& graph, Stage stage, PassLog* log, const Arithmetic& arithmetic) {
  if (stage < Stage::Declutter) return;
  const Pipeline pipeline = pipeline_to(stage, arithmetic);
  const Stopwatch clock;
  run_passes(graph, pipeline.declutter, log);
  run_each_pass_everywhere(graph, pipeline.codegen, log);
  log_stage(name_of(stage), graph, clock);
}

PlanOptions prepare_to_run(Graph& graph, Stage stage, const Arithmetic& arithmetic) {
  const std::shared_ptr<const Fallback> fallback = stage < Stage::Declutter ? nullptr : Fallback::of(graph);
  if (stage < Stage::Optimize) {
    advance(graph, stage);
    return {.plain = true, .fallback = fallback};
  }
  const Pipeline pipeline = full_pipeline(arithmetic);
  const Stopwatch clock;
  run_passes(graph, pipeline.declutter);
  log_stage("declutter", graph, clock);
  return {.declutter = pipeline.declutter, .codegen = pipeline.codegen, .fallback = fallback};
}

}  // namespace tract
