#include "core/check/verification.h"

#include <algorithm>

#include "core/check/evidence.h"
#include "core/check/outputs.h"
#include "core/graph/leaves.h"
#include "core/model/execution.h"
#include "core/model/stages.h"

namespace tract {
namespace {

// Sizes to try for the inputs' open dims, until the model takes them: a leading one, and any other.
constexpr std::pair<int64_t, int64_t> kSizes[] = {{2, 37},  {1, 37},    {37, 37}, {2, 64}, {1, 64},
                                                  {1, 256}, {256, 256}, {3, 3},   {1, 1},  {1, 4096}};
constexpr int64_t kMaxDrawnElements = 1 << 22;
// Drawn values may keep a loop from ever ending.
constexpr int64_t kMaxDrawnIterations = 10'000;
constexpr const char* kGiveInputs = "give valid inputs with --input-from-npz";

Bindings sizes_for(const Graph& graph, int64_t leading, int64_t other) {
  Bindings bindings;
  for (const NamedOutlet& input : graph.inputs()) {
    const Dims shape = graph.fact(input.outlet).shape.value_or(Dims{});
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      for (const std::string& symbol : shape[axis].symbols()) bindings.emplace(symbol, axis == 0 ? leading : other);
    }
  }
  return bindings;
}

bool is_affordable(const Graph& graph, const Bindings& bindings) {
  return std::ranges::none_of(graph.inputs(), [&](const NamedOutlet& input) {
    const Dim size = graph.fact(input.outlet).size();
    return size.is_symbolic() && size.bind(bindings).is_at_least(kMaxDrawnElements);
  });
}

bool can_run(const Graph& graph) {
  return std::ranges::none_of(graph.order(), [&](NodeId id) { return graph.node(id).as<Opaque>(); });
}

/// Inputs, and the old model's answers.
struct OldRun {
  InputValues inputs;
  std::vector<Tensors> results;
};

// Orders comparisons: failed ones are worst, then those past the tolerance, then those nearest to it.
auto badness(const Comparison& comparison) {
  const Closeness& c = comparison.closeness;
  return std::tuple(!comparison.holds(), c.elements_off, c.atol > 0 ? c.max_absolute_error / c.atol : 0);
}

class Verifier {
 public:
  explicit Verifier(const ExportTrial& trial)
      : trial_(trial),
        bundle_(open_bundle(trial.values.bundle, *trial.old_file)),
        old_(trial.old_file, trial.options, bundle_.get()),
        values_(trial.values),
        runner_(trial.threads) {
    old_.analyse();
    if (bundle_) return;
    values_.allow_random = true;
    runner_.max_iterations = kMaxDrawnIterations;
  }

  Verification run() && {
    const std::optional<OldRun> first = first_run();
    if (!first) return std::move(result_);
    try {
      reload();
      compare(*first);
      if (first->inputs.has_draws) compare_variations();
    } catch (const Error& error) {
      result_.failures.push_back("the new graph does not run: " + error.message());
    }
    for (const auto& [name, comparison] : drowned_) {
      if (!std::ranges::count(result_.outputs, name, &Verification::Output::name)) keep(name, comparison);
    }
    if (result_.failures.empty()) find_obstacle(first->inputs.has_draws);
    return std::move(result_);
  }

 private:
  // Each run starts afresh, since the new graph takes its variables as inputs.
  OldRun answer(InputValues inputs) const {
    OldRun reference{std::move(inputs)};
    for (const Tensors& inputs : reference.inputs.runs)
      reference.results.push_back(runner_.run(old_.graph, {inputs})[0]);
    return reference;
  }

  InputValues gather(const Bindings& sizes, Variation variation = {}) const {
    Model bound = old_;
    bind_symbols(bound.graph, sizes);
    return gather_inputs(bound, values_, bundle_.get(), Draw::OnRequest, variation);
  }

  OldRun choose_sizes() {
    std::vector<Bindings> tried;
    std::optional<OldRun> reference;
    std::exception_ptr first_error;
    for (const auto& [leading, other] : kSizes) {
      try {
        const Bindings sizes = sizes_for(old_.graph, leading, other);
        if (std::ranges::count(tried, sizes) > 0 || !is_affordable(old_.graph, sizes)) continue;
        tried.push_back(sizes);
        reference = answer(gather(sizes));
        sizes_ = sizes;
        if (std::ranges::any_of(reference->results[0], [](const Tensor& output) { return output.size() > 0; })) break;
      } catch (const UsageError&) {
        throw;
      } catch (const Error&) {
        if (!first_error) first_error = std::current_exception();
      }
    }
    if (reference) return *reference;
    if (first_error) std::rethrow_exception(first_error);
    fail("its inputs are too large to draw");
  }

  std::optional<OldRun> first_run() {
    try {
      return bundle_ ? answer(gather({})) : choose_sizes();
    } catch (const UsageError&) {
      throw;
    } catch (const Error& error) {
      const bool were_given =
          bundle_ || (!old_.given.empty() && std::ranges::all_of(old_.given, &Tensor::operator bool));
      if (were_given && can_run(old_.graph)) throw;
      result_.obstacle = error.message();
      result_.hint = error.hint.empty() ? kGiveInputs : error.hint;
      return std::nullopt;
    }
  }

  // With the old model's inputs, in their order. Optional ones that were given values are among them.
  void reload() {
    std::map<TensorId, std::string> new_names;
    for (size_t i = 0; i < trial_.exported.inputs.size(); ++i) {
      if (const auto id = old_.file->find(trial_.graph.inputs()[i].name)) new_names[*id] = trial_.exported.inputs[i];
    }
    ModelOptions request{.outputs = trial_.exported.outputs};
    for (size_t i = 0; i < old_.feeds.size(); ++i) {
      const TensorId id = old_.feeds[i].id;
      const std::string name = new_names.contains(id) ? new_names[id] : old_.file->nodes().name_of(id);
      if (!trial_.new_file->find_exactly(name)) continue;
      request.inputs.push_back(name);
      feeders_.push_back(i);
    }
    Model model(trial_.new_file, request);
    for (size_t i = 0; i < model.feeds.size(); ++i) {
      if (!model.feeds[i].is_declared) model.graph.mutable_fact(model.graph.inputs()[i].outlet).shape.reset();
    }
    analyse_with_symbols(model.graph);
    new_graph_ = std::move(model.graph);
  }

  void compare(const OldRun& reference) {
    for (const std::string& note : reference.inputs.notes) {
      if (!std::ranges::count(result_.notes, note)) result_.notes.push_back(note);
    }
    const size_t runs = reference.results.size();
    for (size_t run = 0; run < runs; ++run) {
      const Tensors &inputs = reference.inputs.runs[run], &wanted = reference.results[run];
      Tensors fed;
      for (const size_t i : feeders_) fed.push_back(inputs[i]);
      const Tensors results = runner_.run(new_graph_, {fed})[0];
      std::vector<OutputPair> pairs;
      for (size_t i = 0; i < wanted.size(); ++i) {
        if (wanted[i].type() != Type::Variant) pairs.push_back({0, i, results.at(i), wanted[i]});
      }
      const std::vector<Comparison> comparisons =
          compare_outputs(pairs, trial_.tolerance, old_.graph, {inputs}, runner_);
      for (size_t i = 0; i < pairs.size(); ++i) record(pairs[i], comparisons[i], run, runs);
    }
  }

  void record(const OutputPair& pair, const Comparison& comparison, size_t run, size_t runs) {
    const std::string& output = trial_.exported.outputs.at(pair.output);
    const std::string name = name_in_run(output, run, runs);
    if (comparison.is_drowned) {
      drowned_.emplace(name, comparison);
      return;
    }
    evidence_.add(output, old_.graph.fact(old_.graph.outputs()[pair.output].outlet), pair.want);
    keep(name, comparison);
  }

  void keep(const std::string& name, const Comparison& comparison) {
    if (!comparison.holds())
      result_.failures.push_back(fmt::format("'{}' of the new graph: {}", name, comparison.describe()));
    const auto known = std::ranges::find(result_.outputs, name, &Verification::Output::name);
    if (known == result_.outputs.end()) {
      result_.outputs.push_back({name, comparison});
    } else if (badness(comparison) > badness(known->comparison)) {
      known->comparison = comparison;
    }
  }

  // Gives whether the variation changes any input.
  bool compare_variation(Variation variation) {
    if (!result_.failures.empty()) return false;
    InputValues inputs = gather(sizes_, variation);
    if (!inputs.is_varied) return false;
    OldRun reference;
    try {
      reference = answer(std::move(inputs));
    } catch (const Error&) {
      return true;  // the model does not take such values
    }
    compare(reference);
    return true;
  }

  // Other ranges are tried too, since values in -1..1 would not exercise a clip at 255 or a mean of 1e6.
  void compare_variations() {
    using enum Variation::Kind;
    for (size_t i = 0; compare_variation({ModelRange, i});) ++i;
    compare_variation({Wide});
    if (!evidence_.gaps(true).empty()) compare_variation({Positive});
  }

  void find_obstacle(bool are_inputs_drawn) {
    const std::vector<std::string> gaps = evidence_.gaps(are_inputs_drawn);
    if (!gaps.empty()) {
      result_.obstacle = gaps[0];
      if (are_inputs_drawn) result_.hint = kGiveInputs;
    } else if (result_.outputs.empty()) {
      result_.obstacle = "its outputs are lists or resources";
    }
  }

  const ExportTrial& trial_;
  const std::unique_ptr<Bundle> bundle_;
  Model old_;
  ValueOptions values_;
  UnrewrittenRunner runner_;
  /// Of the drawn inputs' open dims.
  Bindings sizes_;
  Graph new_graph_;
  /// For each input of the new graph, one of the old model's.
  std::vector<size_t> feeders_;
  Evidence evidence_;
  /// Outputs that were too noisy to judge on some inputs. They fail unless they pass on others.
  std::map<std::string, Comparison> drowned_;
  Verification result_;
};

}  // namespace

Verification verify(const ExportTrial& trial) { return Verifier(trial).run(); }

}  // namespace tract
