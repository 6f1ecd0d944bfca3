// Models whose answer lies in a last bit, in the order of two steps, or in the sign of a zero.
#include <numeric>

#include "core/control/branch.h"
#include "core/cpu/ops/fused_layer.h"
#include "core/model/stages.h"
#include "core/runtime/runner.h"
#include "test/core/passes/sketch.h"
#include "test/support/catch.h"
#include "test/support/tensors.h"
#include "tract/format.h"
#include "tract/tract.h"

using namespace tract;
using namespace tract::test;
using enum ops::BinaryFn;
using enum ops::UnaryFn;

namespace {

Term constant(Term like, const Tensor& value) { return like.sketch->wrap(like.sketch->builder.constant(value)); }

// A dense layer that changes nothing.
Term dense(Term x) { return matmul(x, constant(x, floats({2, 2}, {1, 0, 0, 1}))); }

Term in_branch(Term x, Term (*work)(Term)) {
  Sketch body;
  body.fetch(work(body.input(*x.fact().shape)));
  const auto graph = std::make_shared<const Graph>(body.graph);
  const Term condition = x.sketch->input(Fact(Type::Bool, Dims{}), Tensor::scalar(true));
  return x.sketch->add<ops::Branch>({condition, x}, ops::Branch::Kind::If, Bodies{graph, graph});
}

/// Checks that the optimised run and the export give the very bits of plain evaluation.
void check_exact(const std::vector<float>& values, Term (*model)(Term x)) {
  Sketch s;
  const Tensor x = floats({std::ssize(values) / 2, 2}, values);
  s.fetch(model(s.input(Fact::like(x), x)));
  INFO(op_names(s.graph));
  const Tensor want = run_once(s.graph, s.values, {.plain = true})[0];
  const Pipeline pipeline = full_pipeline();
  Graph normal = s.graph;
  run_passes(normal, pipeline.declutter);
  const Tensor optimised = run_once(normal, s.values, {pipeline.declutter, pipeline.codegen})[0];
  const Tensor exported = run_once(exported_and_reloaded(decluttered(s.graph), false), s.values, {.plain = true})[0];
  for (const Tensor& got : {optimised, exported}) {
    INFO(values_text(got, 8) << " should be " << values_text(want, 8));
    CHECK(got == want);
  }
}

std::vector<float> whole_numbers() {
  std::vector<float> numbers(256);
  std::iota(numbers.begin(), numbers.end(), 0.F);
  return numbers;
}

}  // namespace

TEST_CASE("a large mean goes before the scales") {
  const std::vector<float> times = {1.7e9, 1.7e9 + 128, 1.7e9 - 256, 1.7e9 + 1024};
  check_exact(times, [](Term x) { return (x - 1.7e9) / 512 * 3 - 1; });
  check_exact(times, [](Term x) { return (dense(x) - 1.7e9) * 0.3 + 1; });
  check_exact({0.1001, 0.0999}, [](Term x) { return -((x - 0.1) * 3) + 1e-5; });
}

TEST_CASE("offsets of unlike sizes stay apart") {
  check_exact({0.3, 1.6}, [](Term x) { return dense(x) + 0x1p23 - 0x1p23; });
  check_exact({1, 1}, [](Term x) { return dense(x) - 1 + 1e-8; });
  check_exact({3, -3}, [](Term x) { return dense(x) + 1e-8 + -x + 1; });
  check_exact({5, -5}, [](Term x) { return apply(Reciprocal, matmul(x, constant(x, floats({2, 1}, {1, 1}))) + 1e-8); });
}

TEST_CASE("scales stay apart where their last bit is read") {
  check_exact(whole_numbers(), [](Term x) { return apply(Floor, x / 49 * 7); });
  check_exact(whole_numbers(), [](Term x) { return apply(Floor, dense(x) / 49 * 7); });
  check_exact(whole_numbers(), [](Term x) { return apply(Floor, apply(Elu, x / 49 * 7)); });
  check_exact(whole_numbers(), [](Term x) {
    return apply(Floor, x.sketch->wrap(ops::concat(x.sketch->builder, {x / 49 * 7, x}, 0)));
  });
  check_exact(whole_numbers(), [](Term x) {
    const Term clipped = apply(Maximum, apply(Minimum, ((x - 127.5) / 127.5 + 1) * 127.5, 255), 0);
    return x.sketch->wrap(ops::cast(x.sketch->builder, clipped, Type::U8));
  });
  check_exact(whole_numbers(), [](Term x) { return apply(Floor, in_branch(x, [](Term y) { return y / 49 * 7; })); });
  check_exact({16, 16}, [](Term x) { return apply(Pow, (x / 255 - 16.F / 255) * 1.164, 2.2); });
  check_exact({7, 7}, [](Term x) { return apply(Sign, x * 0.1F + -(7 * 0.1F)); });
}

TEST_CASE("the sign of a zero stays where it is read") {
  const std::vector<float> zeros = {-0.F, 0.F};
  check_exact(zeros, [](Term x) { return apply(Atan2, x + 0, -1); });
  check_exact(zeros, [](Term x) { return apply(Reciprocal, apply(Relu, x - -0.)); });
  check_exact(zeros, [](Term x) { return apply(Reciprocal, in_branch(x, [](Term y) { return y + 0; })); });
  check_exact(zeros, [](Term x) { return apply(Reciprocal, dense(x) * -2); });
  check_exact(zeros, [](Term x) { return apply(Reciprocal, 0 - dense(x)); });
  check_exact(zeros, [](Term x) { return apply(Reciprocal, apply(Maximum, x, 0)); });
  check_exact({-1, -2}, [](Term x) { return apply(Reciprocal, apply(Maximum, x, -0.)); });
  check_exact(zeros, [](Term x) { return apply(Reciprocal, apply(Maximum, x.sketch->scalar(0), x)); });
  check_exact(zeros, [](Term x) { return apply(Reciprocal, apply(Relu, x) + -0.5 * apply(Minimum, x, 0)); });
}

TEST_CASE("a sum hides neither the last bit of exact values nor, if it has one term, the sign of a zero") {
  using enum ops::ReduceFn;
  check_exact(whole_numbers(), [](Term x) { return apply(Floor, reduce(Sum, x / 49 * 7, {1})); });
  check_exact(whole_numbers(), [](Term x) { return apply(Floor, dense(x / 49 * 7)); });
  check_exact(whole_numbers(), [](Term x) {
    const Term gap = (x / 255 * 3 - 1) - (x * 3 / 255 - 1);
    return gap * apply(Rsqrt, apply(Maximum, reduce(Sum, apply(Square, gap), {1}), 1e-12));
  });
  check_exact({-0.F, 0.F}, [](Term x) { return apply(Reciprocal, reduce(Sum, x + 0, {0})); });
  check_exact({-0.F, 0.F}, [](Term x) { return apply(Atan2, reduce(Mean, x + 0, {0}), -1); });
}

TEST_CASE("a scale stays out of whole-number weights") {
  check_exact(whole_numbers(), [](Term x) { return matmul(x, constant(x, floats({2, 2}, {1, 7, 5, -2}))) / 3; });
  check_exact(whole_numbers(), [](Term x) { return matmul(x, constant(x, floats({2, 2}, {1, 7, 5, -2}))) * 0.37; });
  check_exact({20.001, 19.999}, [](Term x) { return (dense(x) - 20) * 1.3; });
}

TEST_CASE("an overflow between two scales stays") {
  check_exact({1e35, 1}, [](Term x) { return x * 1e6 * 1e-6; });
}

TEST_CASE("batch norms fold into the convolutions of a residual network") {
  Sketch s;
  const auto normalised = [&](Term x) {
    const Term y = conv(x, {1, 1, 8, 8}) + s.weights({8}), centred = y - s.weights({8}, -100, 100);
    const Term scaled = centred * s.weights({8}, -0.1, 0.1);
    return scaled + s.weights({8});
  };
  Term x = s.input({1, 4, 4, 8});
  for (int block = 0; block < 40; ++block) {
    const Term inner = normalised(x);
    x = apply(Relu, inner + (block % 4 == 0 ? normalised(x) : x));
  }
  s.fetch(x);
  CHECK(op_names(decluttered(s.graph)).find("Mul") == std::string::npos);

  const Pipeline pipeline = full_pipeline();
  const Plan plan(s.graph, s.graph.input_facts(), {pipeline.declutter, pipeline.codegen});
  int scaled_layers = 0;
  for (const NodeId id : plan.graph().order()) {
    const auto* layer = plan.graph().node(id).as<ops::FusedLayer>();
    scaled_layers += layer && !layer->sublayers[0].scale.empty() && layer->sublayers[0].epilogue.size() <= 2;
  }
  CHECK(scaled_layers == 50);
}
