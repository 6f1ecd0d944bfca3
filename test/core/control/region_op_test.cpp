// Submodels, state inside bodies, and lists as values.
#include <random>

#include "core/control/branch.h"
#include "core/control/list.h"
#include "core/control/loop.h"
#include "core/control/submodel.h"
#include "core/graph/analysis.h"
#include "core/ops/array/view.h"
#include "core/ops/build.h"
#include "core/ops/state/variable.h"
#include "core/runtime/runner.h"
#include "test/core/control/script.h"
#include "test/support/catch.h"
#include "test/support/tensors.h"

using namespace tract;
using namespace tract::test;
using enum ops::BinaryFn;

namespace {

/// Gives the sum of all the scalars that it has been given.
class RunningSum : public ops::InnerModel {
  struct Sum : KernelState {
    void freeze(const std::string& key, FrozenState& frozen) const override { frozen[key] = Tensor::scalar(value); }
    void thaw(const std::string& key, const FrozenState& frozen) override { value = frozen.at(key).values<float>()[0]; }
    float value = 0;
  };
  struct Adder : Kernel {
    std::unique_ptr<KernelState> make_state(Session& /*session*/) const override { return std::make_unique<Sum>(); }
    void run(const Call& call) const override {
      call.out[0].mutable_values<float>()[0] = static_cast<Sum*>(call.state)->value += call.in[0].values<float>()[0];
    }
  };

  size_t output_count() const override { return 1; }
  Purity purity() const override { return Purity::Varying; }
  Facts infer(const Facts& /*in*/) const override { return {Fact(Type::F32, Dims{})}; }
  std::unique_ptr<Kernel> prepare(const Preparation& /*preparation*/) const override {
    return std::make_unique<Adder>();
  }
};

const Fact kScalar(Type::F32, Dims{});

template <class Build>
Graph graph_of(const Facts& inputs, Build build) {
  Graph graph;
  GraphBuilder builder(graph);
  Outlets sources;
  for (const Fact& fact : inputs) sources.push_back(graph.add_input(fmt::format("x{}", sources.size()), fact));
  for (const Outlet output : Outlets{build(builder, sources)}) graph.add_output("y", output);
  return graph;
}

template <class Build>
std::shared_ptr<const Graph> body_of(const Facts& inputs, Build build) {
  return std::make_shared<const Graph>(graph_of(inputs, build));
}

Outlet running_sum(Builder& b, Outlet x) {
  return b.add(make_op<ops::Submodel>("sum", std::make_shared<const RunningSum>()), {x});
}

float step(State& state, const Tensors& inputs) { return state.run(inputs)[0].values<float>()[0]; }
float step(State& state, float x) { return step(state, Tensors{Tensor::scalar(x)}); }

}  // namespace

TEST_CASE("a nested stateful submodel is optimised, and resumes alike each time that it is thawed") {
  const Graph inner = graph_of({kScalar, kScalar}, [](Builder& b, const Outlets& in) {
    const Outlet factor = ops::binary(b, Add, in[1], b.constant(Type::F32, 1));
    return running_sum(b, ops::binary(b, Mul, b.add(make_op<ops::Identity>(), {in[0]}), factor));
  });
  const Graph middle = graph_of({kScalar}, [&](Builder& b, const Outlets& in) {
    return running_sum(b, b.add(make_op<ops::Submodel>("inner", inner), {in[0], b.constant(Type::F32, 1)}));
  });
  Graph outer = graph_of(
      {kScalar}, [&](Builder& b, const Outlets& in) { return b.add(make_op<ops::Submodel>("middle", middle), in); });
  CHECK(outline(outer) == "Submodel(Submodel(Identity Add Mul Submodel) Submodel)");
  run_passes(outer, full_pipeline().declutter);
  CHECK(outline(outer) == "Submodel(Submodel(Mul Submodel) Submodel)");

  const auto plan = std::make_shared<const Plan>(outer, Facts{kScalar}, PlanOptions{{}, full_pipeline().codegen});
  Session session;
  State first(plan, session), second(plan, session);
  CHECK(step(first, 1) == 2);
  CHECK(step(first, 2) == 8);
  FrozenState frozen;
  first.freeze(frozen);
  CHECK(frozen.size() == 2);
  const auto resume = [](State& state) { return std::vector{step(state, 3), step(state, -1)}; };
  const std::vector<float> want = {20, 30};
  CHECK(resume(first) == want);
  for (State* state : {&first, &second}) {
    state->thaw(frozen);
    CHECK(resume(*state) == want);
  }
}

TEST_CASE("a submodel's facts come from its graph, under its caller's symbols") {
  const Graph inner = graph_of({Fact(Type::F32, Dims{Dim(), 2})}, [](Builder& b, const Outlets& in) {
    return ops::concat(b, {in[0], in[0]}, 0);
  });
  const Graph outer = graph_of({Fact(Type::F32, Dims{Dim::symbol("N"), 2})}, [&](Builder& b, const Outlets& in) {
    return b.add(make_op<ops::Submodel>("twice", inner), in);
  });
  CHECK(outer.fact(outer.outputs()[0].outlet).to_string() == "f32[N*2,2]");
  CHECK(run_once(outer, {floats({1, 2}, {1, 2})})[0] == floats({2, 2}, {1, 2, 1, 2}));
}

TEST_CASE("thawing forgets what a branch did after the freeze") {
  const Bodies branches = {body_of({kScalar}, [](Builder& b, const Outlets& in) { return running_sum(b, in[0]); }),
                           body_of({kScalar}, [](Builder&, const Outlets& in) { return in[0]; })};
  const Graph graph = graph_of({kScalar}, [&](Builder& b, const Outlets& in) {
    return b.add(make_op<ops::Branch>(ops::Branch::Kind::If, branches), {in[0], in[0]});
  });
  Session session;
  State state(std::make_shared<const Plan>(graph, Facts{kScalar}), session);
  CHECK(step(state, 0) == 0);
  FrozenState frozen;
  state.freeze(frozen);
  CHECK(step(state, 5) == 5);
  CHECK(step(state, 5) == 10);
  state.thaw(frozen);
  CHECK(step(state, 5) == 5);
}

TEST_CASE("a variable that a loop assigns is read before the loop and written after it") {
  auto variable = std::make_shared<ops::Variable>();
  variable->name = "v";
  variable->fact = kScalar;
  variable->initial = Tensor::scalar(1.0f);
  variable->is_assigned = true;
  const Facts arguments = {kScalar, Fact(Type::Variant, Dims{})};
  const auto test = body_of(
      arguments, [](Builder& b, const Outlets& in) { return ops::binary(b, Less, in[0], b.constant(Type::F32, 10)); });
  // v += 1; x += v
  const auto body = body_of(arguments, [](Builder& b, const Outlets& in) {
    const auto read = [&] { return b.add(make_op<ops::ReadVariable>(Type::F32, Purity::Varying), {in[1]}); };
    b.add_all(make_op<ops::WriteVariable>(), {in[1], ops::binary(b, Add, read(), b.constant(Type::F32, 1))});
    return ops::binary(b, Add, in[0], read());
  });
  const Graph plain = graph_of({kScalar}, [&](Builder& b, const Outlets& in) {
    return b.add(make_op<ops::While>(test, body), {in[0], b.constant(Tensor::scalar<Handle>(variable))});
  });
  Graph tidy = plain;
  run_passes(tidy, full_pipeline().declutter);
  CHECK(outline(tidy) == "ReadVariable While(Less)(Add Add) WriteVariable");
  for (const Graph& graph : {plain, tidy}) {
    Session session;
    State state(std::make_shared<const Plan>(graph, Facts{kScalar}), session);
    CHECK(step(state, 0) == 14);
    CHECK(step(state, 20) == 20);
    CHECK(step(state, 0) == 13);
  }

  auto fixed = std::make_shared<ops::Variable>(*variable);
  fixed->is_assigned = false;
  const auto reading = body_of(arguments, [](Builder& b, const Outlets& in) {
    return ops::binary(b, Add, in[0], b.add(make_op<ops::ReadVariable>(Type::F32, Purity::Varying), {in[1]}));
  });
  Graph constant = graph_of({kScalar}, [&](Builder& b, const Outlets& in) {
    return b.add(make_op<ops::While>(test, reading), {in[0], b.constant(Tensor::scalar<Handle>(fixed))});
  });
  run_passes(constant, full_pipeline().declutter);
  CHECK(outline(constant) == "While(Less)(Add)");
}

TEST_CASE("a list behaves as a vector, and its copies stay as they were") {
  std::mt19937 random(5);
  const Fact item(Type::I32, Dims{});
  std::vector<std::pair<ops::List, Ints>> versions = {{ops::List(ints({3}, {7, 8, 9})), {7, 8, 9}}};
  for (int turn = 1; turn < 300; ++turn) {
    auto [list, model] = versions[versions.size() - 1 - random() % std::min<size_t>(versions.size(), 3)];
    if (model.empty() || random() % 8 == 0) {
      model.resize(random() % (random() % 2 ? 10 : 100));
      list.resize(int64_t(model.size()));
    } else {
      const auto index = int64_t(random() % model.size());
      model[index] = turn;
      list.set(index, Tensor::scalar(turn));
    }
    versions.emplace_back(list, model);
  }
  for (const auto& [list, model] : versions) {
    Ints items;
    for (int64_t i = 0; i < list.size(); ++i) items.push_back(list.get(i, item).ints()[0]);
    REQUIRE(items == model);
  }

  ops::List huge(item, INT32_MAX);
  huge.set(INT32_MAX - 1, Tensor::scalar(4));
  CHECK(huge.get(INT32_MAX - 1, item) == Tensor::scalar(4));
  CHECK(huge.get(5, item) == Tensor::scalar(0));
}
