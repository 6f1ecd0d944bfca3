#include <cstdlib>

#include "core/base/error.h"
#include "core/model/stages.h"
#include "core/runtime/runner.h"
#include "test/core/kernels/each_isa.h"
#include "test/core/passes/error_bound.h"
#include "test/core/passes/random_graph.h"
#include "test/core/passes/sketch.h"
#include "test/support/tensors.h"
#include "test/support/workers.h"
#include "tract/format.h"
#include "tract/tract.h"

using namespace tract;
using namespace tract::test;

namespace {

using Answers = std::vector<Bounded>;

// scripts/random_graphs.sh sets these.
uint64_t setting(const char* name, uint64_t otherwise) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return text ? std::stoull(text) : otherwise;
}

// All the runs share one runner, and are judged after the last, so that what one leaves behind shows.
std::string first_fault(const Graph& graph, const PlanOptions& options, const RandomGraph& drawn,
                        const std::vector<Answers>& answers) try {
  Session session(options.plain ? 1 : drawn.threads);
  Runner runner(graph, options, session);
  std::vector<Tensors> kept;
  for (const Tensors& inputs : drawn.runs) {
    kept.emplace_back();
    for (const Tensor& output : runner.run(inputs)) kept.back().push_back(output.owned());
  }
  for (size_t run = 0; run < kept.size(); ++run) {
    for (size_t i = 0; i < kept[run].size(); ++i) {
      const std::string fault = excess(kept[run][i], answers[run][i]);
      if (!fault.empty()) return fmt::format("run {}, output {}: {}", run, i, fault);
    }
  }
  return "";
} catch (const Error& error) {
  return error.what();
}

}  // namespace

TEST_CASE("random graphs keep their error bounds when optimised and when exported") {
  const uint64_t first = setting("TRACT_RANDOM_GRAPHS_SEED", 0), count = setting("TRACT_RANDOM_GRAPHS", 200);
  const Pipeline pipeline = full_pipeline();
  int64_t elements = 0, tight = 0;
  // A few graphs may have no work to share.
  std::optional<WorkersMustRun> workers;
  if (count >= 100) workers.emplace();
  for (uint64_t seed = first; seed < first + count; ++seed) {
    const RandomGraph drawn(seed);
    INFO("seed " << seed << ", input " << to_string(drawn.runs[0][0].shape()) << ": " << op_names(drawn.graph));
    std::vector<Answers> answers;
    for (const Tensors& inputs : drawn.runs) {
      for (const Bounded& answer : answers.emplace_back(evaluate_with_bounds(drawn.graph, inputs))) {
        elements += answer.value.size();
        tight += count_tight(answer);
      }
    }
    Graph normal = drawn.graph;
    run_passes(normal, pipeline.declutter);
    const auto optimised = [&] { return first_fault(normal, {pipeline.declutter, pipeline.codegen}, drawn, answers); };
    kernels::for_each_isa([&] { CHECK(optimised() == ""); });

    const Graph folded = decluttered(normal);
    const Graph exported = exported_and_reloaded(folded, false);
    CHECK(first_fault(exported, {.plain = true}, drawn, answers) == "");
    // Rewrites that undid each other would never be done.
    PassLog again;
    decluttered(decluttered(folded), &again);
    CHECK(std::ranges::count(again.entries, "", &PassLog::Entry::declined) == 0);
  }
  // Bounds that had grown too wide would pass anything.
  if (count >= 100) CHECK(tight * 10 >= elements * 8);
}

TEST_CASE("the error bound tells a cancellation, a leak and a lost sign from rounding") {
  const auto excess_of = [](const Tensor& x, Term (*model)(Term), Term (*rewritten)(Term)) {
    Sketch a, b;
    a.fetch(model(a.input(Fact::like(x), x)));
    b.fetch(rewritten(b.input(Fact::like(x), x)));
    return excess(run_once(b.graph, {x}, {.plain = true})[0], evaluate_with_bounds(a.graph, {x})[0]);
  };
  const Tensor near_mean = random_tensor({50}, 1, 99999, 100001);
  const auto standardised = [](Term x) { return (x - 100000) / 3; };
  CHECK(excess_of(near_mean, standardised, [](Term x) { return (x - 100000) * (1. / 3); }) == "");
  CHECK(excess_of(near_mean, standardised, [](Term x) { return x * (1. / 3) - 100000. / 3; }) != "");

  const auto convolved = [](Term x) { return conv(x, {2, 1, 1}); };
  const auto leaking = [](Term x) { return conv(x + reduce(ops::ReduceFn::Max, x, {1}) * 1e-9, {2, 1, 1}); };
  CHECK(excess_of(floats({1, 4, 1}, {1, 1, 1, 1}), convolved, leaking) == "");
  CHECK(excess_of(floats({1, 4, 1}, {0, 0, 1, 1}), convolved, leaking) != "");

  CHECK(excess_of(
            floats({1}, {-0.F}), [](Term x) { return apply(ops::BinaryFn::Atan2, x + 0, -1); },
            [](Term x) { return apply(ops::BinaryFn::Atan2, x, -1); }) != "");
}
