#pragma once

#include <random>

#include "core/model/stages.h"
#include "core/ops/quant/fixed_point.h"
#include "core/runtime/plan.h"
#include "test/core/kernels/each_isa.h"
#include "test/support/tensors.h"

namespace tract::test {

/// A graph of quantised ops with seeded inputs, to be run both plainly and optimised.
class IntegerTrial {
 public:
  using Operand = ops::fixed_point::Operand;

  explicit IntegerTrial(uint32_t seed) : random_(seed) {}

  int64_t between(int64_t low, int64_t high) { return low + int64_t(random_() % uint64_t(high - low + 1)); }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }
  /// Within a factor of 2.
  float near(double value) { return float(value * double(between(5000, 20000)) / 10000); }

  /// A quarter of them are the ends of the type's range.
  Tensor integers(Type type, const Shape& shape) {
    const auto [low, high] = ops::integer_range(type);
    Ints values(volume(shape));
    for (int64_t& value : values) value = between(0, 3) == 0 ? one_of({low, high}) : between(low, high);
    return Tensor::from_ints(type, shape, values);
  }

  ops::Quantisation quantisation(Type type, double scale) {
    const auto [low, high] = ops::integer_range(type);
    return ops::Quantisation::per_tensor(type, near(scale), type == Type::I16 ? 0 : one_of({low, between(low, high)}));
  }

  Outlet input(Tensor value) {
    facts_.push_back(Fact::like(values_.emplace_back(std::move(value))));
    return graph_.add_input("x" + std::to_string(values_.size()), facts_.back());
  }
  Operand input(Type type, const Shape& shape) { return {input(integers(type, shape)), quantisation(type, 0.05)}; }

  /// Requires the plain answers, to that many steps, on each instruction set. Gives the names of the ops that ran.
  std::vector<std::string> run(Outlet output, double steps = 0) {
    graph_.add_output("y", output);
    Session session(2);
    State plain(std::make_shared<const Plan>(graph_, facts_, PlanOptions{.plain = true}), session);
    const Tensor want = plain.run(values_)[0];
    const Pipeline pipeline = full_pipeline({});
    run_passes(graph_, pipeline.declutter);
    std::vector<std::string> names;
    kernels::for_each_isa([&] {
      State fast(std::make_shared<const Plan>(graph_, facts_, PlanOptions{.codegen = pipeline.codegen}), session);
      const Tensor got = fast.run(values_)[0];
      REQUIRE(got.type() == want.type());
      REQUIRE(difference(got.cast(Type::F64), want.cast(Type::F64), {.atol = steps, .rtol = 0}) == "");
      names.clear();
      for (const NodeId id : fast.plan().graph().order()) {
        const Node& node = fast.plan().graph().node(id);
        if (!node.inputs.empty() && !node.op->is_view()) names.push_back(node.op->name());
      }
    });
    return names;
  }

 private:
  std::mt19937 random_;
  Graph graph_;
  Tensors values_;
  Facts facts_;

 public:
  GraphBuilder b{graph_};
};

}  // namespace tract::test
