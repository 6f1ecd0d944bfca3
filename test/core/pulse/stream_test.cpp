#include "core/pulse/stream.h"
#include "core/cpu/lowering/lowering.h"

#include <thread>

#include "core/graph/analysis.h"
#include "core/ops/array/gather.h"
#include "core/ops/array/layout.h"
#include "core/ops/array/reorder.h"
#include "core/ops/array/repeat.h"
#include "core/ops/build.h"
#include "core/ops/math/matmul.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/normalise.h"
#include "core/runtime/runner.h"
#include "test/core/pulse/allocations.h"
#include "test/core/pulse/random_signals.h"
#include "test/support/catch.h"
#include "test/support/tensors.h"

#include <algorithm>
#include <cstdlib>

namespace tract::test {
namespace {

using SharedPlan = std::shared_ptr<const StreamPlan>;

SharedPlan plan_of(const Graph& graph, int64_t frames, bool is_optimised = true) {
  PlanOptions options{.plain = !is_optimised};
  if (is_optimised) options.codegen = codegen_passes();
  return std::make_shared<const StreamPlan>(pulse(graph, "S", frames), options);
}

Tensors inputs_of(const Graph& graph, int64_t length, uint64_t seed) {
  Tensors inputs;
  for (const NamedOutlet& input : graph.inputs())
    inputs.push_back(random_tensor(*graph.fact(input.outlet).bind({{"S", length}}).fixed_shape(), seed++));
  return inputs;
}

Tensors frames_of(const PulsedGraph& pulsed, Tensors inputs, int64_t begin, int64_t end) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!pulsed.inputs[i]) continue;
    FrameQueue queue(Fact::like(inputs[i]), pulsed.inputs[i]->axis);
    queue.push(inputs[i], begin, end);
    inputs[i] = queue.copy();
  }
  return inputs;
}

// Pushes chunks of that size. If there are `resumers`, each goes to a new stream of the next of them, thawed from the
// last stream.
Tensors streamed(const SharedPlan& plan, const Tensors& inputs, int64_t chunk,
                 const std::vector<SharedPlan>& resumers = {}) {
  const PulsedGraph& pulsed = plan->pulsed;
  Session session;
  std::optional<Stream> stream(std::in_place, plan, session);
  std::vector<FrameQueue> queues;
  const auto collect = [&](const Tensors& ready) {
    for (size_t i = 0; i < ready.size(); ++i) {
      if (i == queues.size()) queues.emplace_back(Fact::like(ready[i]), pulsed.outputs[i].axis);
      queues[i].push(ready[i]);
    }
  };
  const int64_t length = inputs[0].dim(pulsed.lead().axis);
  for (int64_t begin = 0; begin <= length; begin += chunk) {
    if (!resumers.empty()) {
      const FrozenState frozen = stream->freeze();
      stream.emplace(resumers[begin / chunk % resumers.size()], session).thaw(frozen);
    }
    collect(stream->push(frames_of(pulsed, inputs, begin, std::min(begin + chunk, length))));
  }
  collect(stream->flush());
  Tensors outputs;
  for (const FrameQueue& queue : queues) outputs.push_back(queue.copy());
  return outputs;
}

TEST_CASE("pulsed equals whole, and resumed equals uninterrupted") {
  const char* more = std::getenv("TRACT_TEST_SEEDS");
  const uint64_t seeds = more ? std::stoull(more) : 400;
  uint64_t compared = 0;
  for (uint64_t seed = 0; seed < seeds; ++seed) {
    Graph graph;
    RandomSignals dice(graph, seed);
    const int64_t frames = dice.between(1, 9);
    CAPTURE(seed, frames);
    const SharedPlan plan = plan_of(graph, frames, seed % 4 != 0), other_pulse = plan_of(graph, frames > 2 ? 1 : 5);
    for (const int64_t length : {dice.between(1, 6), dice.between(7, 30), dice.between(31, 90)}) {
      CAPTURE(length);
      const Tensors inputs = inputs_of(graph, length, seed);
      Tensors whole;
      try {
        whole = run_once(graph, inputs, {.plain = true});
      } catch (const Error&) {
        continue;  // too short for a window
      }
      const Tensors pulsed = streamed(plan, inputs, dice.between(1, 40));
      for (size_t i = 0; i < whole.size(); ++i) REQUIRE(difference(pulsed[i], whole[i], {1e-4, 1e-4}) == "");
      REQUIRE(streamed(plan, inputs, dice.between(1, 11), {plan}) == pulsed);
      const Tensors mixed = streamed(plan, inputs, dice.between(1, 11), {other_pulse, plan});
      for (size_t i = 0; i < whole.size(); ++i) REQUIRE(difference(mixed[i], whole[i], {1e-4, 1e-4}) == "");
      ++compared;
    }
  }
  CHECK(compared > 2 * seeds);
}

struct Temporal : Graph, GraphBuilder {
  explicit Temporal(const std::string& length = "S")
      : GraphBuilder(static_cast<Graph&>(*this)), x(add_input("x", Fact(Type::F32, Dims{1, Dim::parse(length), 2}))) {
    add_label(x, "x");
  }
  using Graph::fact;

  Outlet conv(Outlet input, int64_t taps, const ops::Window& window) {
    const Outlet y = add(make_op<ops::Conv>(window), {input, constant(random_tensor({taps, 2, 2}, size()))});
    add_label(y, "conv");
    return y;
  }

  Outlet x;
};

TEST_CASE("a state resumes at any pulse, however windows share their history") {
  Temporal model;
  for (const int64_t dilation : {1, 2, 3, 6}) {
    model.add_output(std::to_string(dilation), model.conv(model.x, 6 / dilation + 1, {{1}, {dilation}, {6}, {0}}));
  }
  const Tensors inputs = inputs_of(model, 60, 1), whole = run_once(model, inputs, {.plain = true});
  std::vector<SharedPlan> plans;
  for (const int64_t frames : {1, 2, 3, 6, 1, 3, 1, 6, 2, 6, 3, 2}) plans.push_back(plan_of(model, frames));
  REQUIRE(plans[0]->pulsed.state_bytes() == 4 * plans[3]->pulsed.state_bytes());
  const Tensors pulsed = streamed(plans[0], inputs, 5, plans);
  for (size_t i = 0; i < whole.size(); ++i) CHECK(difference(pulsed[i], whole[i], {1e-5, 1e-5}) == "");
}

TEST_CASE("a pulsed graph keeps just the state that it needs") {
  Temporal model;
  const Outlet causal = model.conv(model.x, 3, {{1}, {50}, {100}, {0}});
  model.add_output("y", model.conv(causal, 5, {{2}, {1}, {0}, {0}}));
  const PulsedGraph pulsed = pulse(model, "S", 7);
  CHECK(pulsed.lead().frames == 8);
  CHECK(pulsed.outputs[0].frames == 4);
  CHECK(pulsed.latency() == 4);
  CHECK(pulsed.state_bytes() == (100 + 4) * 2 * sizeof(float));
}

TEST_CASE("what cannot stream is refused, with the reason and the place to cut") {
  Temporal model;
  const Outlet x = model.conv(model.x, 3, ops::Window::plain(1));
  const Outlet across = ops::transpose(model, x, {0, 2, 1});
  const Outlet length = ops::cast(model, ops::dims_constant(model, {Dim::symbol("S")}, {}), Type::F32);
  const std::vector<std::pair<Outlet, std::string>> refused = {
      {ops::reduce(model, ops::ReduceFn::Mean, x, {1}, true), "has no time axis"},
      {model.add(make_op<ops::Softmax>(), {across}), "across the whole time axis"},
      {model.add(make_op<ops::MatMul>(), {x, across}), "each frame to every other"},
      {model.add(make_op<ops::Reverse>(), {x, model.ints({1})}), "reverses time"},
      {ops::binary(model, ops::BinaryFn::Div, x, length), "depends on the total length"},
      {ops::slice(model, x, 1, -3, INT32_MAX), "depends on the total length"},
      {ops::slice(model, x, 1, 0, 100), "does not keep pace"},
      {ops::concat(model, {x, x}, 1), "one signal after another"},
      {model.conv(x, 3, {{2}, {1}, {0}, {0}, true}), "as 2*S does"},
  };
  for (const auto& [output, reason] : refused) {
    CAPTURE(reason);
    model.set_outputs({{"y", output}});
    try {
      pulse(model, "S", 4);
      FAIL("it streams");
    } catch (const Unstreamable& error) {
      CAPTURE(error.what());
      CHECK(std::string(error.what()).find(reason) != std::string::npos);
      CHECK(error.node == model.node(output).name);
      CHECK(error.cut == "conv");
    }
  }
}

TEST_CASE("an even length settles a strided SAME window, and is held to") {
  Temporal model("2*S");
  model.add_output("y", model.conv(model.x, 3, {{2}, {1}, {0}, {0}, true}));
  const SharedPlan plan = plan_of(model, 3);
  const Tensors inputs = inputs_of(model, 7, 1);
  CHECK(difference(streamed(plan, inputs, 5)[0], run_once(model, inputs)[0]) == "");
  CHECK_THROWS_WITH(streamed(plan, frames_of(plan->pulsed, inputs, 0, 13), 5),
                    "input 'x' ends after 13 frames, which does not fit its length " + Dim::parse("2*S").to_string());
}

TEST_CASE("frames that are regrouped, or summed as zeros, stream") {
  Temporal model;
  const Outlet late = model.conv(model.x, 2, ops::Window::plain(1));
  const Dim length = model.fact(late).dim(1);
  const Outlet image = ops::reshape(model, ops::concat(model, {late, late, late, late}, 2), {1, length, 2, 4});
  model.add_output("finer", model.add(make_op<ops::SpaceToDepth>(2, true), {image}));
  model.add_output("coarser", model.add(make_op<ops::SpaceToDepth>(2, false), {image}));
  model.add_output("triples", ops::reshape(model, late, {1, -1, 6}));
  const Outlet zeros = model.add(make_op<ops::FillLike>(false), {model.x});
  const Outlet nothing = ops::reduce(model, ops::ReduceFn::Sum, zeros, {1}, true);
  model.add_output("shifted", ops::binary(model, ops::BinaryFn::Add, late, nothing));
  const Tensors inputs = inputs_of(model, 25, 1), whole = run_once(model, inputs);
  const Tensors pulsed = streamed(plan_of(model, GENERATE(1, 7)), inputs, 4);
  for (size_t i = 0; i < whole.size(); ++i) CHECK(difference(pulsed[i], whole[i]) == "");
}

TEST_CASE("padding frames reach no op that would refuse them") {
  Graph graph;
  GraphBuilder b(graph);
  const Outlet ids = graph.add_input("ids", Fact(Type::I32, Dims{Dim::symbol("S")}));
  const Outlet from_one = ops::binary(b, ops::BinaryFn::Sub, ids, b.constant(Type::I32, 1));
  graph.add_output("rows", b.add(make_op<ops::Gather>(), {b.ints({7, 8, 9}), from_one, b.constant(Type::I32, 0)}));
  graph.add_output("shares", ops::binary(b, ops::BinaryFn::FloorDiv, b.constant(Type::I32, 6), ids));
  CHECK(streamed(plan_of(graph, 4), {ints({3}, {3, 1, 2})}, 3) == Tensors{ints({3}, {9, 7, 8}), ints({3}, {2, 6, 3})});
}

TEST_CASE("a state that does not fit is refused, and changes nothing") {
  Temporal model;
  model.add_output("y", model.conv(model.x, 3, ops::Window::plain(1)));
  Session session;
  Stream stream(plan_of(model, 2), session);
  stream.push(inputs_of(model, 5, 1));
  const FrozenState good = stream.freeze();
  for (const auto& [key, value] : good) {
    FrozenState bad = good;
    bad[key] = floats({1}, {0});
    CHECK_THROWS_AS(stream.thaw(bad), Error);
    bad.erase(key);
    CHECK_THROWS_AS(stream.thaw(bad), Error);
  }
  CHECK_THROWS_AS(stream.push({floats({1, 1, 3}, {1, 2, 3})}), Error);
  CHECK(stream.freeze() == good);
}

TEST_CASE("a pulse allocates nothing") {
  for (uint64_t seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    Graph graph;
    RandomSignals dice(graph, seed);
    const SharedPlan plan = plan_of(graph, dice.between(1, 9));
    const Tensors chunk = inputs_of(graph, seed % 2 ? 1 : plan->pulsed.lead().frames, seed);
    Session session;
    Stream stream(plan, session);
    for (int i = 0; i < 400; ++i) stream.push(chunk);
    const size_t before = allocation_count();
    for (int i = 0; i < 100; ++i) stream.push(chunk);
    const size_t after = allocation_count();
    CHECK(after == before);
  }
}

TEST_CASE("streams on several threads share one plan") {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    Graph graph;
    RandomSignals dice(graph, seed);
    const SharedPlan plan = plan_of(graph, 3);
    std::vector<Tensors> outputs(4);
    std::vector<std::thread> threads;
    for (size_t i = 0; i < outputs.size(); ++i)
      threads.emplace_back([&, i] { outputs[i] = streamed(plan, inputs_of(graph, 200, i), 7); });
    for (std::thread& thread : threads) thread.join();
    for (size_t i = 0; i < outputs.size(); ++i) CHECK(outputs[i] == streamed(plan, inputs_of(graph, 200, i), 200));
  }
}

}  // namespace
}  // namespace tract::test
