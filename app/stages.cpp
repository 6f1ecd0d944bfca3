#include "app/stages.h"

#include <algorithm>

#include "app/inspect/conflicts.h"
#include "app/inspect/inputs.h"
#include "app/terminal.h"
#include "core/base/text.h"
#include "core/runtime/profiler.h"

namespace tract::app {
namespace {

void require_stream_symbol(const Graph& graph, const PulseOption& pulse) {
  const std::vector<std::string> symbols = input_symbols(graph);
  if (std::ranges::count(symbols, pulse.symbol)) return;
  fail_with_hint<UsageError>(
      fmt::format("--pulse: no input has the symbol '{}'", pulse.symbol),
      fmt::format(
          "mark the time axis, as in -i x:1,{},40,f32{}", pulse.symbol,
          symbols.empty() ? "" : fmt::format(", or name a symbol, as in --pulse {}={}", symbols.back(), pulse.frames)));
}

void require_symbols(const Graph& graph, const Bindings& bindings) {
  const std::vector<std::string> symbols = input_symbols(graph);
  for (const auto& [symbol, size] : bindings) {
    if (std::ranges::count(symbols, symbol)) continue;
    fail_with_hint<UsageError>(
        fmt::format("--set: no input has the symbol '{}'", symbol),
        symbols.empty() ? "give an input a symbol, as in -i x:N,3,f32" : suggest(symbol, symbols));
  }
}

void log_stage(std::string_view stage, const Graph& graph, const Stopwatch& clock) {
  log_detail(
      fmt::format("{}: {} after {} us", stage, counted(int64_t(graph.size()), "node"), int64_t(clock.seconds() * 1e6)));
}

void analyse_traced(OpenModel& model, const Facts& inputs, AnalysisLog* log) {
  const Stopwatch clock;
  try {
    analyse_with_symbols(model.graph, log);
  } catch (const Error&) {
    throw_traced_conflict(model, inputs);
    throw;
  }
  log_stage("analyse", model.graph, clock);
}

}  // namespace

void analyse_model(OpenModel& model, const Options& options, AnalysisLog* log) {
  // The symbols of -i are bound first, so that the sizes are checked as if they had been typed there.
  Bindings bindings = options.bindings;
  if (options.pulse) {
    model.stream_symbol = options.pulse->symbol;
    if (const auto length = bindings.extract(model.stream_symbol)) model.stream_length = length.mapped();
  }
  Bindings remaining = bindings;
  for (const End& input : model.graph.inputs()) {
    Fact& fact = model.graph.mutable_fact(input.outlet);
    for (const Dim& dim : fact.shape.value_or(Dims{})) {
      for (const std::string& symbol : dim.symbols()) remaining.erase(symbol);
    }
    fact = fact.bind(bindings);
  }
  Facts inputs = model.graph.input_facts();
  analyse_traced(model, inputs, log);
  if (options.pulse) require_stream_symbol(model.graph, *options.pulse);
  if (remaining.empty()) return;
  require_symbols(model.graph, remaining);
  // Afresh, as if the sizes had been typed, so that a conflict shows where it would then.
  const Facts named = model.graph.input_facts();
  for (size_t i = 0; i < inputs.size(); ++i) {
    for (int axis = 0; axis < named[i].rank().value_or(0); ++axis) {
      const Dim size = named[i].dim(axis).bind(remaining);
      if (size == named[i].dim(axis)) continue;
      if (!inputs[i].shape) inputs[i].shape = Dims(*named[i].rank());
      (*inputs[i].shape)[axis] = size;
      if (model.described_by[i].empty()) model.described_by[i] = "--set";
    }
  }
  restart_from(model.graph, inputs);
  if (log) *log = {};
  analyse_traced(model, inputs, log);
}

void fit_to_inputs(OpenModel& model, const Tensors& inputs) {
  Graph& graph = model.graph;
  Facts facts;
  for (const Tensor& input : inputs) facts.push_back(Fact::like(input));
  const Bindings bindings = match_inputs(graph, facts);
  const auto is_fixed = [&](const End& input) { return graph.fact(input.outlet).is_fixed(); };
  if (std::ranges::all_of(graph.inputs(), is_fixed)) return;
  try {
    bind_symbols(graph, bindings);
    reinfer(graph, facts);
  } catch (const Error&) {
    std::ranges::replace(model.described_by, std::string(), "its value");
    throw_traced_conflict(model, facts);
    throw;
  }
}

Pipeline pipeline_to(Stage stage) {
  Pipeline pipeline = tf::pipeline();
  if (stage < Stage::Optimize) {
    pipeline.declutter.insert(pipeline.declutter.end(), pipeline.fold_weights.begin(), pipeline.fold_weights.end());
    pipeline.codegen.clear();
  }
  return pipeline;
}

void advance(Graph& graph, Stage stage, PassLog* log) {
  if (stage < Stage::Declutter) return;
  const Pipeline pipeline = pipeline_to(stage);
  const Stopwatch clock;
  run_passes(graph, pipeline.declutter, log);
  for (const Pass& pass : pipeline.codegen) run_passes(graph, {pass}, log);
  log_stage(name_of(stage), graph, clock);
}

PlanOptions prepare_to_run(Graph& graph, Stage stage) {
  if (stage < Stage::Optimize) {
    advance(graph, stage);
    return {.plain = true};
  }
  const Pipeline pipeline = tf::pipeline();
  const Stopwatch clock;
  run_passes(graph, pipeline.declutter);
  log_stage("declutter", graph, clock);
  return {pipeline.declutter, pipeline.codegen};
}

}  // namespace tract::app
