#include "app/optimize/verification.h"

#include <algorithm>

#include "app/execution.h"
#include "app/optimize/sensitivity.h"
#include "app/stages.h"
#include "core/graph/leaves.h"

namespace tract::app {
namespace {

// Sizes to try for the inputs' open dims, until the model takes them: a leading one, and any other.
constexpr std::pair<int64_t, int64_t> kSizes[] = {{2, 37},  {1, 37},    {37, 37}, {2, 64}, {1, 64},
                                                  {1, 256}, {256, 256}, {3, 3},   {1, 1}};
constexpr int64_t kMaxDrawnElements = 1 << 22;
// Drawn values may keep a loop from ever ending.
constexpr int64_t kMaxDrawnIterations = 10'000;
constexpr int kShakes = 6;

using Results = std::vector<Tensors>;

Results run_as_it_is(const Graph& graph, const InputValues& inputs, const Trial& trial) {
  Results results;
  for (const Tensors& turn : inputs.turns) {
    Session session(trial.options.thread_count());
    if (!trial.values.bundle) session.max_iterations = std::min(session.max_iterations, kMaxDrawnIterations);
    Runner runner(graph, {}, session);
    Tensors& outputs = results.emplace_back();
    for (const Tensor& output : runner.run(turn)) outputs.push_back(output.owned());
  }
  return results;
}

Bindings sizes_for(const Graph& graph, int64_t leading, int64_t other) {
  Bindings bindings;
  for (const End& input : graph.inputs()) {
    const Dims shape = graph.fact(input.outlet).shape.value_or(Dims{});
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      for (const std::string& symbol : shape[axis].symbols()) bindings.emplace(symbol, axis == 0 ? leading : other);
    }
  }
  return bindings;
}

bool is_affordable(const Graph& graph, const Bindings& bindings) {
  return std::ranges::none_of(graph.inputs(), [&](const End& input) {
    const Dim size = graph.fact(input.outlet).size();
    return size.is_symbolic() && size.bind(bindings).is_at_least(kMaxDrawnElements);
  });
}

bool has_elements(const Results& results) {
  return std::ranges::any_of(results[0], [](const Tensor& output) { return output.size() > 0; });
}

/// The old model's answers.
struct Reference {
  InputValues inputs;
  Results results;
};

Reference draw_reference(const OpenModel& model, const Trial& trial) {
  ValueOptions values = trial.values;
  values.allow_random = true;
  std::vector<Bindings> tried;
  std::optional<Reference> empty;
  std::exception_ptr first_error;
  for (const auto& [leading, other] : kSizes) {
    try {
      const Bindings sizes = sizes_for(model.graph, leading, other);
      if (std::ranges::count(tried, sizes) > 0 || !is_affordable(model.graph, sizes)) continue;
      tried.push_back(sizes);
      OpenModel bound = model;
      bind_symbols(bound.graph, sizes);
      Reference reference{gather_inputs(bound, values, nullptr, Draw::OnRequest)};
      reference.results = run_as_it_is(model.graph, reference.inputs, trial);
      if (has_elements(reference.results)) return reference;
      empty = reference;
    } catch (const UsageError&) {
      throw;
    } catch (const Error&) {
      if (!first_error) first_error = std::current_exception();
    }
  }
  if (empty) return *empty;
  if (first_error) std::rethrow_exception(first_error);
  fail("its inputs are too large to draw");
}

bool can_run(const Graph& graph) {
  return std::ranges::none_of(graph.order(), [&](NodeId id) { return graph.node(id).as<Opaque>(); });
}

// With the old model's inputs, in their order. Optional ones that were given values are among them.
Graph reload(const Trial& trial, const OpenModel& old, InputValues& inputs) {
  std::map<tf::TensorId, std::string> new_names;
  for (size_t i = 0; i < trial.exported.inputs.size(); ++i) {
    if (const auto id = old.file->find(trial.graph.inputs()[i].name)) new_names[*id] = trial.exported.inputs[i];
  }
  tf::LoadOptions request{.outputs = trial.exported.outputs};
  std::vector<Tensors> turns(inputs.turns.size());
  for (size_t i = 0; i < old.inputs.size(); ++i) {
    const tf::TensorId id = old.inputs[i].id;
    const std::string name = new_names.contains(id) ? new_names[id] : old.file->index->name_of(id);
    if (!trial.new_file->find(name)) continue;
    request.inputs.push_back(name);
    for (size_t turn = 0; turn < turns.size(); ++turn) turns[turn].push_back(inputs.turns[turn][i]);
  }
  inputs.turns = std::move(turns);
  tf::Model model = tf::load(trial.new_file, request);
  for (size_t i = 0; i < model.inputs.size(); ++i) {
    if (!model.inputs[i].is_declared) model.graph.mutable_fact(model.graph.inputs()[i].outlet).shape.reset();
  }
  analyse_with_symbols(model.graph);
  return std::move(model.graph);
}

std::vector<Results> run_shaken(const Graph& graph, const InputValues& inputs, const Trial& trial) {
  std::vector<Results> shaken;
  for (int shake = 0; shake < kShakes; ++shake) {
    shaken.push_back(run_as_it_is(with_shaken_weights(graph, shake), inputs, trial));
  }
  return shaken;
}

void compare(const Trial& trial, const Graph& old, const Reference& reference, const Results& results,
             Verification& verification) {
  const bool has_default_tolerance = !trial.tolerance.atol && !trial.tolerance.rtol;
  std::vector<Results> shaken;
  for (size_t turn = 0; turn < results.size(); ++turn) {
    for (size_t i = 0; i < reference.results[turn].size(); ++i) {
      const Tensor& got = results[turn].at(i);
      Tensor want = reference.results[turn][i];
      if (want.type() == Type::Variant) continue;
      const std::string name = name_in_turn(trial.exported.outputs.at(i), turn, results.size());
      Verification::Check check{name, compare_tensors(got, want, trial.tolerance)};
      Closeness closeness = check.closeness;
      if (closeness.elements_off > 0 && has_default_tolerance) {
        if (shaken.empty()) shaken = run_shaken(old, reference.inputs, trial);
        Tensors samples;
        for (const Results& sample : shaken) samples.push_back(sample[turn][i]);
        want = nearest_within_spread(got, want, samples);
        closeness = compare_tensors(got, want, {closeness.atol, closeness.rtol});
        check.unstable_elements = check.closeness.elements_off - closeness.elements_off;
      }
      check.holds = closeness.holds();
      verification.checks.push_back(check);
      if (check.holds) continue;
      verification.failures.push_back(
          fmt::format("'{}' of the new graph: {}", name, describe_difference(closeness, got, want)));
    }
  }
  if (verification.checks.empty()) verification.obstacle = "its outputs are lists or resources";
}

}  // namespace

Verification verify(const Trial& trial) {
  const std::unique_ptr<Bundle> bundle = open_bundle(trial.values.bundle, *trial.old_file);
  OpenModel old = open_model(trial.old_file, trial.options, {}, bundle.get());
  analyse_model(old, trial.options);

  Verification verification;
  Reference reference;
  try {
    if (bundle) {
      reference.inputs = gather_inputs(old, trial.values, bundle.get(), Draw::OnRequest);
      reference.results = run_as_it_is(old.graph, reference.inputs, trial);
    } else {
      reference = draw_reference(old, trial);
    }
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    const bool were_given = bundle || (!old.given.empty() && std::ranges::all_of(old.given, &Tensor::operator bool));
    if (were_given && can_run(old.graph)) throw;
    verification.obstacle = error.message();
    verification.hint = error.hint.empty() ? "give valid inputs with --input-from-npz" : error.hint;
    return verification;
  }
  verification.notes = reference.inputs.notes;

  try {
    InputValues inputs = reference.inputs;
    const Graph graph = reload(trial, old, inputs);
    compare(trial, old.graph, reference, run_as_it_is(graph, inputs, trial), verification);
  } catch (const Error& error) {
    verification.failures.push_back("the new graph does not run: " + error.message());
  }
  return verification;
}

}  // namespace tract::app
