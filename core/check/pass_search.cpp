#include "core/check/pass_search.h"

#include <algorithm>

#include "core/check/probes.h"
#include "core/runtime/runner.h"

namespace tract {
namespace {

struct Trial {
  bool agrees = false;
  std::vector<NamedTensor> tensors;
};

std::vector<Pass> first(const std::vector<Pass>& passes, size_t count) {
  return {passes.begin(), passes.begin() + ptrdiff_t(std::min(count, passes.size()))};
}

// The steps are the decluttering passes, the switch to fast kernels, and the passes that generate code.
Trial try_steps(Graph graph, const Pipeline& pipeline, size_t steps, const std::vector<Tensors>& runs,
                FunctionRef<bool(const std::vector<Tensors>&)> agrees) {
  PlanOptions options{first(pipeline.declutter, steps)};
  options.plain = steps <= pipeline.declutter.size();
  if (!options.plain) options.codegen = first(pipeline.codegen, steps - pipeline.declutter.size() - 1);
  try {
    run_passes(graph, options.declutter);
    Session session;
    Recorder recorder;
    session.observer = &recorder;
    Runner runner(std::move(graph), options, session);
    std::vector<Tensors> outputs;
    for (const Tensors& inputs : runs) {
      outputs.emplace_back();
      for (const Tensor& output : runner.run(inputs)) outputs.back().push_back(output.owned());
      session.observer = nullptr;
    }
    return {agrees(outputs), std::move(recorder.tensors)};
  } catch (const Error&) {
    return {};  // a graph that does not run does not agree
  }
}

}  // namespace

std::optional<FaultyPass> find_faulty_pass(const Graph& analysed, const Pipeline& pipeline,
                                           const std::vector<Tensors>& runs,
                                           FunctionRef<bool(const std::vector<Tensors>&)> agrees,
                                           const Tolerance& tolerance) {
  std::vector<std::string> steps;
  for (const Pass& pass : pipeline.declutter) steps.push_back(pass.name);
  steps.emplace_back("kernels");
  for (const Pass& pass : pipeline.codegen) steps.push_back(pass.name);

  Trial good = try_steps(analysed, pipeline, 0, runs, agrees), bad;
  if (!good.agrees) return std::nullopt;
  size_t low = 0, high = steps.size() + 1;
  while (high - low > 1) {
    const size_t middle = (low + high) / 2;
    Trial trial = try_steps(analysed, pipeline, middle, runs, agrees);
    (trial.agrees ? low : high) = middle;
    (trial.agrees ? good : bad) = std::move(trial);
  }
  if (high > steps.size()) return FaultyPass{"plan", {}};

  std::map<std::string, Tensor> before;
  for (const auto& [name, value] : good.tensors) before.emplace(name, value);
  const auto changed = std::ranges::find_if(bad.tensors, [&](const NamedTensor& after) {
    return before.contains(after.name) && !compare_tensors(after.tensor, before[after.name], tolerance).holds();
  });
  return FaultyPass{steps[low], changed == bad.tensors.end() ? "" : changed->name};
}

}  // namespace tract
