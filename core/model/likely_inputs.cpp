#include "core/model/likely_inputs.h"

#include <algorithm>
#include <set>

#include "core/base/printable.h"
#include "core/base/text.h"
#include "core/graph/analysis.h"
#include "core/model/equal_dims.h"
#include "core/ops/array/gather.h"

namespace tract {
namespace {

// Trials may visit this many nodes in all, so that advice never makes a command slow.
constexpr size_t kTrialNodes = 60'000;

// Lower is better: the conflicts, then the tensors that stay open.
std::pair<size_t, size_t> score_of(Graph& graph) {
  AnalysisLog log;
  analyse_with_symbols(graph, &log);
  size_t open = 0;
  for (const NodeId id : graph.order()) {
    for (const Output& output : graph.node(id).outputs) open += !is_resolved(output.fact);
  }
  return {log.failures.size(), open};
}

void add_size(Ints& sizes, const Dim& size) {
  if (size.integer() > 0 && !std::ranges::count(sizes, *size.integer())) sizes.push_back(*size.integer());
}

// Symbols that take one size together, and the sizes to try for them.
struct Choice {
  std::vector<std::string> symbols;
  Ints sizes;
};

// Channels are those of the first filters. Lengths are the usual ones, then those of the graph's own samples,
// which a Reshape may ask for.
std::vector<Choice> choices_for(const Graph& graph, const Facts& inputs) {
  constexpr size_t kOwnSizes = 4;
  Ints channels, samples, lengths = {256, 224, 128, 64, 32, 28, 512};
  for (const NodeId id : graph.order()) {
    for (const Output& output : graph.node(id).outputs) {
      const Fact& fact = output.fact;
      if (fact.value && fact.rank() > 2 && channels.size() < kOwnSizes) add_size(channels, fact.dim(-2));
      if (!fact.value && fact.rank() > 1 && samples.size() < kOwnSizes)
        add_size(samples, product(std::span(*fact.shape).subspan(1)));
    }
  }
  for (const Ints& more : {samples, Ints{1, 299, 227, 1024, 16000}}) {
    for (const int64_t size : more) add_size(lengths, size);
  }
  for (int64_t size = 2; size < 200; ++size) add_size(lengths, size);
  const auto then_lengths = [&](Ints first) {
    for (const int64_t size : lengths) add_size(first, size);
    return first;
  };
  std::vector<Choice> choices;
  for (const Fact& input : inputs) {
    const bool has_channels = input.rank() > 1 && !channels.empty();
    choices.push_back({input.dim(0).symbols(), then_lengths({1})});
    if (has_channels) choices.push_back({input.dim(-1).symbols(), then_lengths(channels)});
    choices.push_back({symbols_of({input}), lengths});
  }
  return choices;
}

// As when a sequence is longer than the table of position embeddings.
bool gathers_past_a_table(const Graph& graph) {
  return std::ranges::any_of(graph.order(), [&](NodeId id) {
    const Node& node = graph.node(id);
    if (!node.as<ops::Gather>() || graph.fact(node.inputs[2]).integer() != 0) return false;
    const Dim rows = graph.fact(node.inputs[0]).dim(0);
    const Ints indices = graph.fact(node.inputs[1]).ints().value_or(Ints{});
    return std::ranges::any_of(indices, [&](int64_t index) { return rows.is_at_most(index); });
  });
}

bool works(Graph& scratch, Facts inputs, const Bindings& bindings) {
  try {
    for (Fact& input : inputs) input = input.bind(bindings);
    reinfer(scratch, inputs);
  } catch (const Error&) {
    return false;
  }
  const auto is_empty = [&](const NamedOutlet& output) { return scratch.fact(output.outlet).size().integer() == 0; };
  return !std::ranges::all_of(scratch.outputs(), is_empty) && !gathers_past_a_table(scratch);
}

std::optional<Bindings> searched_sizes(const Graph& graph, const Facts& inputs) {
  const std::vector<std::string> symbols = symbols_of(inputs);
  if (symbols.empty()) return Bindings{};
  const Bindings batches = unit_batches(inputs);
  const bool has_only_batches = batches.size() == symbols.size();
  if (has_only_batches && graph.size() > kTrialNodes / 10) return batches;
  Graph scratch = graph;
  if (has_only_batches && works(scratch, inputs, batches)) return batches;
  // Each choice is made with the later symbols still open, and is never taken back.
  Bindings chosen;
  size_t visited = 0;
  for (const Choice& choice : choices_for(graph, inputs)) {
    const auto settles = [&](int64_t size) {
      Bindings trial = chosen;
      for (const std::string& symbol : choice.symbols) trial.emplace(symbol, size);
      if (trial.size() == chosen.size()) return true;
      if ((visited += graph.size()) > kTrialNodes || !works(scratch, inputs, trial)) return false;
      chosen = std::move(trial);
      return true;
    };
    if (std::ranges::none_of(choice.sizes, settles)) return std::nullopt;
  }
  return chosen;
}

}  // namespace

std::vector<std::string> symbols_of(const Facts& facts) {
  std::set<std::string> symbols;
  for (const Fact& fact : facts) {
    for (const Dim& dim : fact.shape.value_or(Dims{})) {
      for (const std::string& symbol : dim.symbols()) symbols.insert(symbol);
    }
  }
  return {symbols.begin(), symbols.end()};
}

std::vector<std::string> input_symbols(const Graph& graph) { return symbols_of(graph.input_facts()); }

bool is_resolved(const Fact& fact) {
  return fact.type && fact.shape && std::ranges::all_of(*fact.shape, &Dim::is_known);
}

Facts likely_input_facts(const Graph& graph) {
  // The likeliest first: beside an input that has a shape, one that has none is mostly a setting.
  const bool has_shaped = std::ranges::any_of(graph.input_facts(), [](const Fact& fact) { return fact.rank() > 0; });
  const Ints ranks = has_shaped ? Ints{0, 1, 2, 4, 3, 5} : Ints{2, 4, 3, 1, 5, 0};
  std::optional<Graph> settled;
  size_t visited = 0;
  for (const NamedOutlet& input : graph.inputs()) {
    const Graph& start = settled ? *settled : graph;
    if (start.fact(input.outlet).shape || (visited += graph.size() * ranks.size()) > kTrialNodes) continue;
    std::optional<Graph> best;
    std::pair<size_t, size_t> best_score;
    for (const int64_t rank : ranks) {
      Graph trial = start;
      trial.mutable_fact(input.outlet).shape = Dims(rank);
      const auto score = score_of(trial);
      if (!best || score < best_score) std::tie(best, best_score) = std::pair(std::move(trial), score);
      if (best_score.first == 0 && (best_score.second == 0 || rank == 0)) break;
    }
    settled = std::move(best);
  }
  return (settled ? *settled : graph).input_facts();
}

Bindings unit_batches(const Facts& inputs) {
  Bindings batches;
  for (const Fact& input : inputs) {
    for (const std::string& symbol : input.dim(0).symbols()) batches[symbol] = 1;
  }
  return batches;
}

std::optional<Bindings> workable_sizes(const Graph& graph, const Facts& inputs, const Bindings& given) {
  const EqualDims equal(graph, given);
  Facts merged, bound;
  for (const Fact& input : inputs) {
    merged.push_back(equal.merged(input));
    bound.push_back(input.bind(given));
  }
  std::optional<Bindings> sizes = searched_sizes(graph, merged);
  if (equal.empty()) return sizes;
  for (const std::string& symbol : symbols_of(bound)) {
    const std::optional<int64_t> size = sizes ? equal.merged(Dim::symbol(symbol)).bind(*sizes).integer() : std::nullopt;
    if (!size) return searched_sizes(graph, bound);
    sizes->emplace(symbol, *size);
  }
  return sizes;
}

std::vector<std::string> size_options(const Facts& inputs, const Bindings& sizes) {
  Bindings typed;
  for (const Fact& input : inputs) {
    for (int axis = 0; axis < input.rank().value_or(0); ++axis) {
      for (const std::string& symbol : input.dim(axis).symbols()) {
        if (axis > 0 || sizes.at(symbol) != 1) typed.emplace(symbol, sizes.at(symbol));
      }
    }
  }
  std::vector<std::string> options;
  for (const auto& [symbol, size] : typed) options.push_back(fmt::format("--set {}={}", symbol, size));
  return options;
}

std::string option_text(std::string_view flag, std::string_view value) {
  if (!value.starts_with('-')) return fmt::format("{} {}", flag, shell_word(value));
  return fmt::format("{}={}", flag == "-i" ? "--input" : flag, shell_word(value));
}

std::string spec_text(const std::string& name, const Fact& fact) {
  std::vector<std::string> parts;
  for (const Dim& dim : fact.shape.value_or(Dims{})) parts.push_back(dim.is_known() ? dim.to_string() : "_");
  if (fact.type) parts.emplace_back(name_of(*fact.type));
  // A spec cannot hold such a name, and then goes by position.
  const bool is_nameable = name.find_first_of(std::string_view("=@\0", 3)) == std::string::npos;
  return (is_nameable ? name + ":" : "") + join(parts, ",");
}

std::string input_option(const std::string& name, const Fact& fact, std::string_view ending) {
  return option_text("-i", spec_text(name, fact).append(ending));
}

}  // namespace tract
