#include <random>
#include <thread>

#include "core/cpu/lowering/lowering.h"
#include "core/graph/analysis.h"
#include "core/graph/leaves.h"
#include "core/model/stages.h"
#include "core/ops/array/repeat.h"
#include "core/ops/array/view.h"
#include "core/ops/build.h"
#include "core/ops/nn/conv.h"
#include "core/runtime/arena.h"
#include "core/runtime/runner.h"
#include "test/support/catch.h"
#include "test/support/tensors.h"

using namespace tract;
using namespace tract::test;
using ops::UnaryFn;

namespace {

PlanOptions optimised() { return {full_pipeline().declutter, codegen_passes()}; }

Graph convolution(const Dims& shape) {
  Graph graph;
  GraphBuilder b(graph);
  const Outlet x = graph.add_input("x", {Type::F32, shape});
  graph.add_output("y",
                   b.add(make_op<ops::Conv>(ops::Window::plain(2)), {x, b.constant(random_tensor({3, 3, 4, 8}, 1))}));
  return graph;
}

}  // namespace

TEST_CASE("the arena never hands out memory that is in use, and centres the tensors that share it") {
  struct Tenant {
    size_t block, bytes;
  };
  std::mt19937 random(1);
  ArenaLayout layout;
  std::vector<std::vector<Tenant>> moments;
  std::vector<Tenant> live;
  for (int turn = 0; turn < 500; ++turn) {
    const size_t bytes = 1 + random() % 1000;
    live.push_back({layout.take(bytes), bytes});
    moments.push_back(live);
    if (live.size() < 8) continue;
    const auto dying = std::next(live.begin(), random() % 8);
    layout.give_back(dying->block);
    live.erase(dying);
  }
  const size_t size = layout.finish();
  CHECK(size < 12 * 1024);
  for (const std::vector<Tenant>& tenants : moments) {
    std::map<size_t, size_t> ends = {{size, size}};
    for (const auto& [block, bytes] : tenants) {
      const size_t offset = layout.offset_of(block, bytes);
      REQUIRE((offset % 64 == 0 && ends.emplace(offset, offset + bytes).second));
      REQUIRE(std::abs(int64_t(offset + bytes / 2) - int64_t(layout.offset_of(block, 0))) <= 64);
    }
    REQUIRE(std::ranges::adjacent_find(ends, [](auto a, auto b) { return a.second > b.first; }) == ends.end());
  }
}

TEST_CASE("a small tensor that lives long does not take the place of large ones") {
  ArenaLayout layout;
  for (int turn = 0; turn < 10; ++turn) {
    layout.give_back(layout.take(1 << 20));
    layout.take(64);
  }
  CHECK(layout.finish() == (1 << 20) + 10 * 64);
}

TEST_CASE("a long chain needs the memory of a few tensors, and no recursion") {
  Graph graph;
  GraphBuilder b(graph);
  Outlet x = graph.add_input("x", {Type::F32, Dims{16}});
  for (int i = 0; i < 50'001; ++i) x = ops::unary(b, UnaryFn::Neg, x);
  graph.add_output("y", x);
  Session session;
  State state(std::make_shared<const Plan>(graph, Facts{{Type::F32, Dims{16}}}), session);
  CHECK(state.plan().arena_bytes() <= 3 * 64);
  CHECK(state.run({Tensor::filled(Type::F32, {16}, 2)})[0] == Tensor::filled(Type::F32, {16}, -2));
}

TEST_CASE("an input and a convolution with a constant kernel end as two nodes") {
  const Plan plan(convolution({1, 6, 6, 4}), {{Type::F32, Dims{1, 6, 6, 4}}}, optimised());
  CHECK(plan.graph().size() == 2);
}

TEST_CASE("a runner plans anew for each shape, and refuses a wrong one") {
  const Graph graph = convolution({Dim::symbol("N"), Dim::symbol("S"), Dim::symbol("S"), 4});
  Session session(2);
  Runner runner(graph, optimised(), session);
  for (const int64_t side : {3, 9, 4, 5, 6, 7, 3}) {
    const Tensors x = {random_tensor({2, side, side, 4}, side)};
    CHECK(difference(runner.run(x)[0], run_once(graph, x, {.plain = true})[0]) == "");
  }
  CHECK_THROWS_WITH(runner.run({random_tensor({1, 4, 5, 4}, 1)}), ContainsSubstring("input 'x' has the wrong shape"));
}

TEST_CASE("states on several threads share one plan") {
  const Graph graph = convolution({1, 20, 20, 4});
  const auto plan = std::make_shared<const Plan>(graph, Facts{{Type::F32, Dims{1, 20, 20, 4}}}, optimised());
  Tensors results(4);
  std::vector<std::thread> threads;
  for (size_t i = 0; i < results.size(); ++i) {
    threads.emplace_back([&, i] {
      Session session;
      results[i] = State(plan, session).run({random_tensor({1, 20, 20, 4}, i)})[0].owned();
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (size_t i = 0; i < results.size(); ++i) {
    CHECK(results[i] == run_once(graph, {random_tensor({1, 20, 20, 4}, i)}, optimised())[0]);
  }
}

TEST_CASE("Fill folds when its inputs are known, and runs when they are not") {
  Graph graph;
  GraphBuilder b(graph);
  const Outlet dims = graph.add_input("dims", {Type::I32, Dims{2}}), value = b.constant(Type::F32, 3);
  graph.add_output("fed", ops::unary(b, UnaryFn::Neg, b.add(make_op<ops::Fill>(), {dims, value})));
  graph.add_output("known", b.add(make_op<ops::Fill>(), {b.ints({2, 2}), value}));
  run_passes(graph, full_pipeline().declutter);
  CHECK(graph.node(graph.outputs()[1].outlet).as<Const>());

  Session session;
  Runner runner(graph, optimised(), session);
  for (const Shape& shape : {Shape{2, 3}, Shape{0, 1}, Shape{4, 1}}) {
    CHECK(runner.run({ints({2}, shape)})[0] == Tensor::filled(Type::F32, shape, -3));
  }
  CHECK_THROWS_WITH(runner.run({ints({2}, {-1, 2})}), ContainsSubstring("negative"));
}

TEST_CASE("a shape that only a reader needs is checked at run time") {
  Graph graph;
  GraphBuilder b(graph);
  const Outlet x = graph.add_input("x", {Type::F32, Dims{6}}), shape = graph.add_input("shape", {Type::I32, Dims{2}});
  graph.add_output("y",
                   b.add(make_op<ops::Ensure>(Fact({}, Dims{2, 3})), {b.add(make_op<ops::Reshape>(), {x, shape})}));
  analyse(graph);
  CHECK(run_once(graph, {random_tensor({6}, 1), ints({2}, {2, -1})})[0].shape() == Shape{2, 3});
  CHECK_THROWS_AS(run_once(graph, {random_tensor({6}, 1), ints({2}, {3, 2})}), Conflict);
}

TEST_CASE("an output that is an input can be fed back") {
  Graph graph;
  const Outlet a = graph.add_input("a", {Type::F32, Dims{}}), b = graph.add_input("b", {Type::F32, Dims{}});
  graph.add_output("first", b);
  graph.add_output("second", a);
  Session session;
  Runner swap(graph, {}, session);
  const Tensors start = {Tensor::scalar(1.f), Tensor::scalar(2.f)};
  CHECK(swap.run(swap.run(start)) == start);
}

TEST_CASE("a patch moves labels, names and origins, and removes what it orphans") {
  Graph graph;
  GraphBuilder b(graph);
  const Outlet x = graph.add_input("x", {Type::F32, Dims{2}});
  const auto add_named = [&](const std::string& name, UnaryFn fn, Outlet input) {
    b.name = name;
    b.origins = {std::make_shared<const Origin>(Origin{name, "Op"})};
    const Outlet outlet = ops::unary(b, fn, input);
    graph.add_label(outlet, name);
    return outlet;
  };
  const Outlet root = add_named("root", UnaryFn::Sqrt, add_named("square", UnaryFn::Square, x));
  graph.add_output("y", root);

  Patch patch(graph);
  patch.replace(root, ops::unary(patch, UnaryFn::Abs, x));
  std::move(patch).apply(graph);
  graph.compact();
  REQUIRE(graph.size() == 2);
  const Node& merged = graph.node(graph.outputs()[0].outlet);
  CHECK(merged.name == "root");
  CHECK(merged.outputs[0].labels == std::vector<std::string>{"root"});
  CHECK(merged.origins.size() == 2);
}

TEST_CASE("only planning refuses an opaque node") {
  Graph graph;
  GraphBuilder b(graph);
  graph.add_output(
      "y", b.add(make_op<Opaque>("Mystery", "", 1, Purity::Varying), {graph.add_input("x", {Type::F32, Dims{}})}));
  analyse(graph);
  run_passes(graph, full_pipeline().declutter);
  CHECK_THROWS_WITH(run_once(graph, {Tensor::scalar(1.f)}), ContainsSubstring("does not support the op Mystery"));
}

TEST_CASE("an output that is a view of an input can be kept, and fed back") {
  for (const Dims& shape : {Dims{2}, Dims{Dim()}}) {
    Graph graph;
    GraphBuilder b(graph);
    const Outlet first = graph.add_input("first", {Type::F32, shape});
    const Outlet second = graph.add_input("second", {Type::F32, shape});
    graph.add_output("second", b.add(make_op<ops::Identity>(), {second}));
    graph.add_output("first", first);
    Session session;
    State state(std::make_shared<const Plan>(graph, graph.input_facts(), optimised()), session);

    Tensors inputs = {floats({2}, {1, 2}), floats({2}, {3, 4})};
    const Tensors& outputs = state.run(inputs);
    const Tensor kept = outputs[0].owned();
    inputs[1].mutable_values<float>()[0] = 9;
    CHECK(state.run(outputs) == Tensors{floats({2}, {1, 2}), floats({2}, {3, 4})});
    CHECK(kept == floats({2}, {3, 4}));
  }
}
