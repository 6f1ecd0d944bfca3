#include "core/inspect/bench_group.h"

#include <algorithm>

#include "core/data/data_set.h"
#include "core/model/likely_inputs.h"

namespace tract {
namespace {

// As the model and the shapes of the options have them, with their symbols unbound.
Facts open_inputs(std::shared_ptr<const ModelFile> file, ModelOptions options) {
  options.bindings.clear();
  Facts facts;
  for (const TensorInfo& input : Model(std::move(file), without_input_files(std::move(options))).inputs())
    facts.push_back(input.fact);
  return facts;
}

}  // namespace

BenchGroup::BenchGroup(const std::string& path, BenchOptions options, FileOpener open_file)
    : options_(std::move(options)), open_file_(std::move(open_file)) {
  load(path, options_);
}

void BenchGroup::load(const std::string& path, const BenchOptions& options) {
  const auto open = [&] { return open_file_(path, options.model); };
  models.emplace_back(open, options).timed.model = path;
}

void BenchGroup::add(const std::string& path) {
  BenchOptions other = options_;
  other.model = options_.model.for_other_model(path);
  if (!other.model.bindings.empty()) other.model.bindings = bindings_for(path, other.model);
  load(path, other);
  const std::optional<int64_t> pulse = models.front().timed.pulse, other_pulse = models.back().timed.pulse;
  if (pulse != other_pulse)
    fail<UsageError>("the strides of the two models round the pulse differently, to {} and {} frames", *pulse,
                     *other_pulse);
}

Bindings BenchGroup::bindings_for(const std::string& path, const ModelOptions& other) const {
  const Facts first = open_inputs(open_file_(models[0].timed.model, options_.model), options_.model);
  const Facts own = open_inputs(open_file_(path, other), other);
  const std::vector<std::string> own_symbols = symbols_of(own);
  Bindings bindings;
  for (const auto& [symbol, size] : other.bindings) {
    if (std::ranges::count(own_symbols, symbol)) {
      bindings[symbol] = size;
      continue;
    }
    bool is_placed = false;
    for (size_t input = 0; input < std::min(first.size(), own.size()); ++input) {
      for (int axis = 0; axis < first[input].rank().value_or(0); ++axis) {
        if (first[input].dim(axis) != Dim::symbol(symbol) || first[input].rank() != own[input].rank()) continue;
        const Dim dim = own[input].dim(axis);
        const std::vector<std::string> symbols = dim.symbols();
        const bool is_open = symbols.size() == 1 && dim == Dim::symbol(symbols[0]);
        if (is_open) bindings[symbols[0]] = size;
        is_placed |= is_open || dim == size;
      }
    }
    if (!is_placed) {
      fail_with_hint<UsageError>(fmt::format("'{}' has no open dim for {}={}", path, symbol, size),
                                 "give the inputs of both models that symbol, as in -i N,28,28,1,f32");
    }
  }
  return bindings;
}

GatedLatency BenchGroup::measure(const TimingOptions& timing, const Gates& gates) {
  std::vector<Callers> subjects;
  for (const Benchmark& model : models) subjects.push_back(model.callers());
  GatedLatency result = measure_callers_with_gates(subjects, timing, gates);
  for (size_t i = 0; i < models.size(); ++i) models[i].timed.latency = result.latencies[i];
  return result;
}

}  // namespace tract
