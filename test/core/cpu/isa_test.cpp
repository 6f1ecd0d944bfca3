#include <array>
#include <future>

#include "core/control/submodel.h"
#include "core/ops/math/matmul.h"
#include "test/core/cpu/trial.h"

namespace tract {
namespace {

using kernels::Isa;

constexpr int64_t kTasks = 8;

/// Gives the instruction set that it was prepared with, and then the one that each of its tasks ran with.
class IsaProbe : public Op {
 public:
  std::string name() const override { return "IsaProbe"; }
  bool has_eval() const override { return false; }
  void rules(Solver& s, Ports /*in*/, Ports out) const override { s.equals(out[0], Fact(Type::I32, Dims{1 + kTasks})); }
  std::unique_ptr<Kernel> prepare(const Preparation& /*preparation*/) const override {
    return std::make_unique<Probe>();
  }

 private:
  struct Probe : Kernel {
    void run(const Call& call) const override {
      const std::span<int32_t> seen = call.out[0].mutable_values<int32_t>();
      seen[0] = int32_t(prepared_with);
      call.session.threads.for_each(kTasks,
                                    [&](size_t task, int) { seen[1 + task] = int32_t(kernels::current_isa()); });
    }
    Isa prepared_with = kernels::current_isa();
  };
};

Graph applying(OpPtr op, const Fact& input) {
  Graph graph;
  const Outlet x = graph.add_input("x", input);
  graph.add_output("y", GraphBuilder(graph).add(std::move(op), {x}));
  return graph;
}

TEST_CASE("a plan's instruction set reaches nested kernels, late ones and workers") {
  const bool is_late = GENERATE(false, true), is_nested = GENERATE(false, true);
  const Fact input(Type::F32, Dims{is_late ? Dim() : Dim(2)});
  Graph graph = applying(make_op<IsaProbe>(), input);
  if (is_nested) graph = applying(make_op<ops::Submodel>("inner", graph), input);
  for (const Isa isa : kernels::supported_isas()) {
    CAPTURE(is_late, is_nested, isa);
    Session session(2);
    State state(std::make_shared<const Plan>(graph, Facts{input}, PlanOptions{.isa = isa}), session);
    CHECK(state.run({Tensor::zeros(Type::F32, {2})})[0].ints() == Ints(1 + kTasks, int64_t(isa)));
    CHECK(kernels::current_isa() == kernels::supported_isas().back());
  }
}

TEST_CASE("plans that share their weights run at once, each with its own instruction set") {
  test::Trial t;
  const Outlet x = t.input({9, 70}), weights = t.b.constant(test::random_tensor({70, 40}, 5));
  t.graph.add_output("y", t.b.add(make_op<ops::MatMul>(), {x, weights}));
  const auto product_with = [&](Isa isa, std::shared_ptr<WeightCache> cache) {
    const PlanOptions options = {.codegen = t.passes, .weights = std::move(cache), .isa = isa};
    Session session;
    State state(std::make_shared<const Plan>(t.graph, t.facts, options), session);
    for (int run = 0; run < 20; ++run) state.run(t.values);
    return state.run(t.values)[0].doubles();
  };
  const std::array isas = {kernels::supported_isas().front(), kernels::supported_isas().back()};
  const auto shared = std::make_shared<WeightCache>();
  std::array at_once = {std::async(std::launch::async, product_with, isas[0], shared),
                        std::async(std::launch::async, product_with, isas[1], shared)};
  const std::array results = {at_once[0].get(), at_once[1].get()};
  for (const size_t i : {0, 1}) CHECK(results[i] == product_with(isas[i], std::make_shared<WeightCache>()));
  // The baseline of x86-64 has no fused multiply-add, so its last bits differ.
  CHECK((results[0] == results[1]) == (isas[0] == isas[1]));
}

}  // namespace
}  // namespace tract
