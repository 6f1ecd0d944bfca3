// The stage `analyse` of a model, with each conflict traced to its sources.
#include <algorithm>

#include "core/base/text.h"
#include "core/model/conflicts.h"
#include "core/model/likely_inputs.h"
#include "core/model/stages.h"

namespace tract {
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

void analyse_traced(Model& model, const Facts& inputs, AnalysisLog* log) {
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

void Model::analyse(const std::optional<PulseOption>& pulse, AnalysisLog* log) {
  const OptionScope scope = options.in_force();
  is_analysed_ = true;
  // The symbols of -i are bound first, so that the sizes are checked as if they had been typed there.
  Bindings bindings = options.bindings;
  if (pulse) {
    stream_symbol = pulse->symbol;
    if (const auto length = bindings.extract(stream_symbol)) stream_length = length.mapped();
  }
  Bindings remaining = bindings;
  for (const NamedOutlet& input : graph.inputs()) {
    Fact& fact = graph.mutable_fact(input.outlet);
    for (const Dim& dim : fact.shape.value_or(Dims{})) {
      for (const std::string& symbol : dim.symbols()) remaining.erase(symbol);
    }
    fact = fact.bind(bindings);
  }
  Facts inputs = graph.input_facts();
  analyse_traced(*this, inputs, log);
  if (pulse) require_stream_symbol(graph, *pulse);
  if (remaining.empty()) return;
  require_symbols(graph, remaining);
  // Afresh, as if the sizes had been typed, so that a conflict shows where it would then.
  const Facts named = graph.input_facts();
  for (size_t i = 0; i < inputs.size(); ++i) {
    for (int axis = 0; axis < named[i].rank().value_or(0); ++axis) {
      const Dim size = named[i].dim(axis).bind(remaining);
      if (size == named[i].dim(axis)) continue;
      if (!inputs[i].shape) inputs[i].shape = Dims(*named[i].rank());
      (*inputs[i].shape)[axis] = size;
      if (described_by[i].empty()) described_by[i] = "--set";
    }
  }
  restart_from(graph, inputs);
  if (log) *log = {};
  analyse_traced(*this, inputs, log);
}

void Model::fit_to(const Tensors& values) {
  const OptionScope scope = options.in_force();
  Facts facts;
  for (const Tensor& input : values) facts.push_back(Fact::like(input));
  const Bindings bindings = match_inputs(graph, facts);
  const auto is_fixed = [&](const NamedOutlet& input) { return graph.fact(input.outlet).is_fixed(); };
  if (std::ranges::all_of(graph.inputs(), is_fixed)) return;
  try {
    bind_symbols(graph, bindings);
    reinfer(graph, facts);
  } catch (const Error&) {
    std::ranges::replace(described_by, std::string(), "its value");
    throw_traced_conflict(*this, facts);
    throw;
  }
}

Graph Model::analysed_graph() const {
  if (is_analysed_) return graph;
  Model copy = *this;
  copy.analyse();
  return std::move(copy.graph);
}

}  // namespace tract
