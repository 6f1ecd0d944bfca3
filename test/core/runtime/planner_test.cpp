#include "core/runtime/planner.h"

#include <array>
#include <set>
#include <thread>

#include "core/control/loop.h"
#include "core/model/stages.h"
#include "core/ops/array/dynamic_slice.h"
#include "core/ops/build.h"
#include "core/ops/math/matmul.h"
#include "core/ops/state/variable.h"
#include "core/runtime/runner.h"
#include "test/support/catch.h"
#include "test/support/tensors.h"

namespace tract::test {
namespace {

using enum ops::BinaryFn;

PlanOptions all_passes() { return {full_pipeline().declutter, full_pipeline().codegen}; }

/// (past [P,8], token [T,8], gains [G,1]) to (present [P+T,8], its rows but the first, scaled and projected, past).
Graph decoder() {
  Graph graph;
  GraphBuilder b(graph);
  const Outlet past = graph.add_input("past", {Type::F32, Dims{Dim::symbol("P"), 8}});
  const Outlet token = graph.add_input("token", {Type::F32, Dims{Dim::symbol("T"), 8}});
  const Outlet gains = graph.add_input("gains", {Type::F32, Dims{Dim::symbol("G"), 1}});
  const Outlet weights = b.constant(random_tensor({8, 8}, 1));
  const Outlet present = ops::concat(b, {past, b.add(make_op<ops::MatMul>(false, false), {token, weights})}, 0);
  const Outlet rest = ops::unary(b, ops::UnaryFn::Tanh, ops::slice(b, present, 0, 1, INT32_MAX));
  const Outlet scaled = ops::binary(b, Mul, ops::binary(b, Add, rest, b.constant(Type::F32, 2)), gains);
  graph.add_output("present", present);
  graph.add_output("y", b.add(make_op<ops::MatMul>(false, false), {scaled, weights}));
  graph.add_output("past", past);
  return graph;
}

Tensors decoder_inputs(int64_t past, int64_t tokens, int64_t gains) {
  return {random_tensor({past, 8}, past), random_tensor({tokens, 8}, 2), random_tensor({gains, 1}, 3)};
}

void check_against_plain(const Graph& graph, const Tensors& got, const Tensors& inputs) {
  const Tensors want = run_once(graph, inputs, {.plain = true});
  for (size_t i = 0; i < want.size(); ++i) CHECK(difference(got[i], want[i]) == "");
}

TEST_CASE("a growing cache that is fed back keeps one program, and two arenas") {
  const Graph graph = decoder();
  Session session;
  Runner runner(graph, all_passes(), session);
  std::set<const Program*> programs;
  std::set<const State*> states;
  Tensor past = random_tensor({2, 8}, 1);
  for (int step = 0; step < 40; ++step) {
    const Tensors inputs = {past, random_tensor({1, 8}, step), random_tensor({past.dim(0), 1}, 3)};
    const Tensors kept = {past.clone(), inputs[1], inputs[2]};
    State& state = runner.state_for(inputs);
    const Tensors& outputs = state.run_in_place(inputs);
    check_against_plain(graph, outputs, kept);
    programs.insert(&state.plan().program());
    states.insert(&state);
    past = outputs[0];
  }
  CHECK(programs.size() == 1);
  CHECK(states.size() == 2);
}

TEST_CASE("every size gives the plain answer or the plain error, in any order") {
  const Graph graph = decoder();
  Session session;
  Runner runner(graph, all_passes(), session);
  for (int64_t turn = 0; turn < 250; ++turn) {
    const int64_t shapes = turn * 37 % 125, past = shapes % 5, tokens = shapes / 5 % 5, gains = shapes / 25;
    CAPTURE(past, tokens, gains);
    const Tensors inputs = decoder_inputs(past, tokens, gains);
    const int64_t rows = std::max<int64_t>(past + tokens - 1, 0);
    if (rows == gains || rows == 1 || gains == 1) {
      check_against_plain(graph, runner.run(inputs), inputs);
    } else {
      CHECK_THROWS_WITH(runner.run(inputs), ContainsSubstring("do not broadcast"));
    }
  }
}

TEST_CASE("a reshape that is merged away still refuses the sizes that it cannot divide") {
  Graph graph;
  GraphBuilder b(graph);
  const Dims shape = {Dim::symbol("S"), 16};
  const Outlet x = graph.add_input("x", {Type::F32, shape});
  graph.add_output("y", ops::unary(b, ops::UnaryFn::Neg, ops::reshape(b, ops::reshape(b, x, {-1, 24}), shape)));
  const PlanOptions options = prepare_to_run(graph, Stage::Optimize);
  Session session;
  Runner runner(graph, options, session);
  CHECK(runner.run({random_tensor({6, 16}, 1)})[0].shape() == Shape{6, 16});
  CHECK_THROWS_WITH(runner.run({random_tensor({7, 16}, 1)}), ContainsSubstring("112"));
}

TEST_CASE("callers on several threads share the programs, and get the same bits") {
  const auto planner = std::make_shared<const Planner>(decoder(), all_passes());
  std::array<Tensors, 3> results;
  std::array<const Program*, 3> programs{};
  {
    std::vector<std::jthread> threads;
    for (size_t i = 0; i < results.size(); ++i) {
      threads.emplace_back([&, i] {
        Session session;
        Runner runner(planner, session);
        results[i].resize(20);
        for (size_t turn = 0; turn < 20; ++turn) {
          const size_t index = (turn + 7 * i) % 20;
          const Tensors inputs = decoder_inputs(int64_t(index) + 3, 2, 1);
          results[i][index] = runner.run(inputs)[1].owned();
          programs[i] = &runner.state_for(inputs).plan().program();
        }
      });
    }
  }
  CHECK((results[0] == results[1] && results[0] == results[2]));
  CHECK((programs[0] == programs[1] && programs[0] == programs[2]));
}

struct UpdateWatcher : Observer {
  void before(const Node& /*node*/) override {}
  void after(const Node& node, const Tensors& in, const Tensors& out) override {
    if (node.as<ops::DynamicUpdateSlice>()) ++(in[0].data() == out[0].data() ? in_place : copied);
  }
  int in_place = 0, copied = 0;
};

TEST_CASE("a loop updates its cache in place, unless it still needs the old one") {
  const bool keeps_old = GENERATE(false, true);
  const Facts carried = {{Type::I32, Dims{}}, {Type::F32, Dims{6}}, {Type::F32, Dims{6}}};
  Graph condition, body, graph;
  Outlets tested, given, first;
  for (const Fact& fact : carried) {
    tested.push_back(condition.add_input("", fact));
    given.push_back(body.add_input("", fact));
    first.push_back(graph.add_input("x" + std::to_string(first.size()), fact));
  }
  GraphBuilder c(condition), b(body), outer(graph);
  condition.add_output("", ops::binary(c, Less, tested[0], c.constant(Type::I32, 5)));
  const Outlet total = ops::reduce(b, ops::ReduceFn::Sum, given[2], {0}, true);
  const Outlet cache = b.add(make_op<ops::DynamicUpdateSlice>(), {given[1], total, ops::expand_dims(b, given[0], 0)});
  body.add_output("", ops::binary(b, Add, given[0], b.constant(Type::I32, 1)));
  body.add_output("", cache);
  body.add_output("", keeps_old ? given[1] : cache);
  for (const Outlet last : ops::add_loop(outer, condition, body, first)) graph.add_output("y", last);

  UpdateWatcher watcher;
  Session session;
  session.observer = &watcher;
  Runner runner(graph, {.codegen = full_pipeline().codegen}, session);
  const Tensors inputs = {Tensor::scalar(0), random_tensor({6}, 1), random_tensor({6}, 2)};
  for (int run = 0; run < 2; ++run) check_against_plain(graph, runner.run(inputs), inputs);
  CHECK(watcher.in_place == (keeps_old ? 0 : 10));
  CHECK(watcher.copied == (keeps_old ? 10 : 0));
}

TEST_CASE("a variable is updated in place, but never under a frozen state or its initial value") {
  const int64_t length = GENERATE(4, 5000);
  auto variable = std::make_shared<ops::Variable>();
  variable->name = "cache";
  variable->initial = Tensor::zeros(Type::F32, {length});
  variable->fact = Fact::like(variable->initial);
  variable->is_assigned = true;
  Graph graph;
  GraphBuilder b(graph);
  const Outlet at = graph.add_input("at", {Type::I32, Dims{1}}), handle = b.constant(Tensor::scalar<Handle>(variable));
  const auto read = [&] { return b.add(make_op<ops::ReadVariable>(Type::F32, Purity::Varying), {handle}); };
  const Outlet updated = b.add(make_op<ops::DynamicUpdateSlice>(), {read(), b.constant(floats({1}, {1})), at});
  b.add_all(make_op<ops::WriteVariable>(), {handle, updated});
  graph.add_output("total", ops::reduce(b, ops::ReduceFn::Sum, read(), {0}, false));

  Session session;
  Runner runner(graph, all_passes(), session);
  const auto total_after = [&](int64_t place) { return runner.run({ints({1}, {place})})[0].doubles()[0]; };
  CHECK(total_after(0) == 1);
  const std::byte* memory = session.variables["cache"].data();
  CHECK(total_after(1) == 2);
  CHECK(session.variables["cache"].data() == memory);
  const FrozenState frozen = session.variables;
  CHECK(total_after(2) == 3);
  session.variables = frozen;
  CHECK(total_after(1) == 2);
  CHECK(variable->initial == Tensor::zeros(Type::F32, {length}));
}

}  // namespace
}  // namespace tract::test
