#include <cmath>
#include <random>

#include "core/model/stages.h"
#include "core/ops/array/repeat.h"
#include "core/ops/array/select.h"
#include "core/ops/array/slice.h"
#include "core/ops/math/matmul.h"
#include "core/ops/math/matrices.h"
#include "core/ops/nn/attention.h"
#include "core/ops/nn/normalise.h"
#include "core/runtime/runner.h"
#include "test/core/kernels/each_isa.h"
#include "test/core/passes/sketch.h"
#include "test/support/catch.h"
#include "test/support/tensors.h"

namespace tract::test {
namespace {

using enum ops::BinaryFn;

const Dim kBatch = Dim::symbol("N"), kKeys = Dim::symbol("S");
constexpr int64_t kHeads = 4, kDepth = 5;

enum class Causal { None, Multiplied, Selected, Band, OffByOne };

struct Spelling {
  Causal causal = Causal::None;
  int64_t groups = 1;
  /// Whether the products take the batch and the heads as one axis.
  bool merges_heads = false;
  /// 0 for none; then added, selected, and selected with the weights multiplied or selected too.
  int padding = 0;
  /// How many more keys than queries there are.
  int64_t cached = 0;
};

Term count_to(Sketch& s, const Dim& begin, const Dim& end) {
  const auto bound = [&](const Dim& dim) { return ops::dims_constant(s.builder, {dim}, {}); };
  return s.add<ops::Range>({bound(begin), bound(end), bound(1)});
}

Term with_causal_mask(Sketch& s, Term scores, const Spelling& spelling) {
  const Term row = count_to(s, 0, kKeys);
  const int64_t lead = spelling.cached + (spelling.causal == Causal::OffByOne);
  const Term column = expand(count_to(s, lead, kKeys - spelling.cached + lead), 1);
  if (spelling.causal == Causal::Selected)
    return s.add<ops::Select>({apply(Greater, row, column), s.scalar(-INFINITY), scores});
  Term visible = s.add<ops::Cast>({apply(GreaterEqual, column, row)}, Type::F32);
  if (spelling.causal != Causal::Band) return scores * visible - (1 - visible) * 1e4;
  const Term ones = s.add<ops::Fill>({ops::dims_constant(s.builder, {kKeys, kKeys}, {2}), s.scalar(1)});
  visible = s.wrap(
      s.builder.add(ops::band_part(), {ones, s.builder.constant(Type::I32, -1), s.builder.constant(Type::I32, 0)}));
  return scores + (1 - visible) * -1e9;
}

Term attention(Sketch& s, const Spelling& spelling) {
  const Dim queries = kKeys - spelling.cached;
  const auto merged = [&](Term x) {
    return spelling.merges_heads ? reshape(x, {kBatch * kHeads, x.fact().dim(2), x.fact().dim(3)}) : x;
  };
  const auto heads = [&](const Dim& length, int64_t groups) {
    Term x = s.input({Type::F32, Dims{kBatch, length, kHeads / groups, kDepth}}, {});
    if (groups > 1) {
      x = s.add<ops::Tile>({expand(x, 3), s.ints({1, 1, 1, groups, 1})});
      x = reshape(x, {kBatch, length, kHeads, kDepth});
    }
    return merged(transpose(x, {0, 2, 1, 3}));
  };
  const Term key = heads(kKeys, spelling.groups), value = heads(kKeys, spelling.groups), query = heads(queries, 1);
  Term scores = reshape(s.add<ops::MatMul>({query, key}, false, true) / 3, {kBatch, kHeads, queries, kKeys});
  if (spelling.causal != Causal::None) scores = with_causal_mask(s, scores, spelling);
  const Term padding = s.input({Type::F32, Dims{Dim::symbol("M"), 1, 1, kKeys}}, {});
  const Term is_real = apply(Greater, padding, -0.5);
  if (spelling.padding == 1) scores = scores + padding * 8 + 1e-9;
  if (spelling.padding > 1) scores = s.add<ops::Select>({is_real, scores, s.scalar(-1e9)});
  Term weights = s.add<ops::Softmax>({scores});
  if (spelling.padding == 3) weights = weights * s.add<ops::Cast>({is_real}, Type::F32);
  if (spelling.padding == 4) weights = s.add<ops::Select>({is_real, weights, s.scalar(0)});
  if (spelling.merges_heads) weights = reshape(weights, {weights.fact().dim(0) * kHeads, queries, kKeys});
  const Term y = matmul(weights, value);
  return spelling.merges_heads ? y : transpose(y, {0, 2, 1, 3});
}

Tensors inputs_for(const Graph& graph, const Bindings& sizes, uint64_t seed) {
  Tensors values;
  for (const Fact& fact : graph.input_facts()) values.push_back(random_tensor(*fact.bind(sizes).fixed_shape(), ++seed));
  return values;
}

const ops::Attention* only_attention(const Graph& graph) {
  const std::vector<NodeId> order = graph.order();
  const auto found = std::ranges::find_if(order, [&](NodeId id) { return graph.node(id).as<ops::Attention>(); });
  return found == order.end() ? nullptr : graph.node(*found).as<ops::Attention>();
}

TEST_CASE("attention is recognised with open sizes in each spelling, and keeps its values at every size") {
  std::mt19937 dice(3);
  const Pipeline pipeline = full_pipeline();
  for (int trial = 0; trial < 50; ++trial) {
    const auto causal = Causal(trial % 5);
    const Spelling spelling{causal, trial / 5 % 2 == 0 ? 1 : 2, dice() % 3 == 0, trial / 10,
                            causal == Causal::Band ? 0 : int64_t(dice() % 3)};
    CAPTURE(trial, spelling.merges_heads, spelling.cached);
    Sketch s;
    s.fetch(attention(s, spelling));
    Graph normal = s.graph;
    run_passes(normal, pipeline.declutter);
    const ops::Attention* op = only_attention(normal);
    // With merged heads, a mask of another batch size changes which values a query meets.
    if (!spelling.merges_heads || spelling.padding == 0) {
      REQUIRE(op);
      CHECK(op->groups == spelling.groups);
      const bool is_causal = causal != Causal::None && causal != Causal::OffByOne;
      CHECK(std::ranges::any_of(op->masks, &ops::AttentionMask::is_causal) == is_causal);
    }
    kernels::for_each_isa([&] {
      Session session;
      Runner runner(normal, {pipeline.declutter, pipeline.codegen}, session);
      for (const auto& [batch, masks, keys] : {std::tuple{2, 2, 7}, {2, 2, 19}, {3, 1, 4}, {1, 1, 3}}) {
        const Tensors inputs = inputs_for(s.graph, {{"N", batch}, {"M", masks}, {"S", keys}}, trial);
        Tensor key = inputs[0];
        if (keys == 19) key.mutable_values<float>().back() = NAN;
        CHECK(difference(runner.run(inputs)[0], run_once(s.graph, inputs, {.plain = true})[0]) == "");
      }
    });
    CHECK(stages_differ(s.graph, inputs_for(s.graph, {{"N", 2}, {"M", 2}, {"S", 6}}, trial)) == "");
  }
}

TEST_CASE("attention keeps its answer on odd shapes and values") {
  Sketch s;
  const auto weights = [&](Term q, Term k) { return s.add<ops::Softmax>({s.add<ops::MatMul>({q, k}, false, true)}); };
  std::string expected = "Attention";
  SECTION("values that would overflow under weights that do not yet sum to 1") {
    const Term x = s.input({9, 4}), huge = s.input({Type::F32, Dims{9, 3}}, Tensor::filled(Type::F32, {9, 3}, 2e38));
    s.fetch(matmul(weights(x, x), huge));
  }
  SECTION("one key, which a mask repeats") {
    const Term scores = s.add<ops::MatMul>({s.input({3, 4}), s.input({1, 4})}, false, true);
    s.fetch(matmul(s.add<ops::Softmax>({(scores + s.input({3, 5})) / 0.7}), s.input({5, 2})));
  }
  SECTION("a conjunction with a mask of ones") {
    const Term x = s.input({kBatch, kKeys, 4}), scores = s.add<ops::MatMul>({x, x}, false, true);
    const Term ones =
        s.add<ops::Fill>({ops::dims_constant(s.builder, *scores.fact().shape, {3}), s.builder.constant(Type::Bool, 1)});
    const Term kept = apply(LogicalAnd, ones, apply(Greater, s.input({kKeys}), 0));
    s.fetch(matmul(s.add<ops::Softmax>({s.add<ops::Select>({kept, scores, s.scalar(-1e9)})}), x));
    expected = "Greater Cast Attention";
  }
  SECTION("sizes that only a run can tell") {
    const Term x = s.input({Type::F32, Dims{Dim(), Dim(), 4}}, random_tensor({2, 5, 4}, 1));
    s.fetch(matmul(s.add<ops::Softmax>({s.add<ops::MatMul>({x, x}, false, true) / 2 + s.input({5}) + 1e-9}), x));
  }
  SECTION("weights and values that broadcast along different axes") {
    s.fetch(matmul(reshape(weights(s.input({2, 3, 4}), s.input({2, 5, 4})), {2, 1, 3, 5}), s.input({1, 2, 5, 4})));
    expected.clear();
  }
  CHECK(stages_differ(s.graph, s.values) == "");
  if (!expected.empty()) CHECK(op_names(decluttered(s.graph)) == expected);
}

TEST_CASE("a layer of which one token is read computes only that one") {
  const int64_t index = GENERATE(0, 2, -1);
  const bool reads_all = GENERATE(false, true);
  Sketch s;
  const Term x = s.input({kBatch, kKeys, 8});
  const auto dense = [&](Term in, int64_t width) {
    return matmul(in, s.weights({*in.fact().dim(-1).integer(), width}));
  };
  const auto heads = [&] { return transpose(reshape(dense(x, 8), {kBatch, kKeys, 2, 4}), {0, 2, 1, 3}); };
  const Term weights = s.add<ops::Softmax>({s.add<ops::MatMul>({heads(), heads()}, false, true)});
  const Term mixed = x + reshape(transpose(matmul(weights, heads()), {0, 2, 1, 3}), {kBatch, kKeys, 8});
  const Term y = mixed + dense(apply(ops::UnaryFn::Tanh, dense(mixed, 64)), 8);
  s.fetch(s.add<ops::StridedSlice>({y, s.ints({0, index}), s.ints({0, 0}), s.ints({1, 1})},
                                   ops::StridedSlice::Masks{.begin = 1, .end = 1, .shrink = 2}));
  if (reads_all) s.fetch(y);
  CHECK(stages_differ(s.graph, s.values) == "");

  const PlanOptions options = prepare_to_run(s.graph, Stage::Optimize);
  Session session;
  Runner runner(s.graph, options, session);
  const Tensors inputs = inputs_for(s.graph, {{"N", 3}, {"S", 20}}, 1);
  CHECK(difference(runner.run(inputs)[0], run_once(s.graph, inputs, {.plain = true})[0]) == "");
  double multiply_adds = 0;
  for (const Profile::Step& step : take_profile(
                                       session, [&] { runner.run(inputs); }, 0)
                                       .steps)
    multiply_adds += step.multiply_adds;
  const double keys_and_values = 3 * 20 * 2 * 8 * 8, one_token = 3 * (8 * 8 + 2 * 20 * 8 + 2 * 8 * 64);
  CHECK(multiply_adds == keys_and_values + one_token * (reads_all ? 20 : 1));
}

TEST_CASE("fused attention still refuses a mask of another length") {
  Sketch s;
  const Term x = s.input({Type::F32, Dims{kKeys, 4}}, {}), mask = s.input({Type::F32, Dims{Dim::symbol("T")}}, {});
  s.fetch(matmul(s.add<ops::Softmax>({s.add<ops::MatMul>({x, x}, false, true) + mask}), x));
  const Graph normal = decluttered(s.graph);
  REQUIRE(op_names(normal) == "Attention");
  Session session;
  Runner runner(normal, {full_pipeline().declutter, full_pipeline().codegen}, session);
  for (const int64_t length : {5, 1}) {
    const Tensors inputs = {random_tensor({5, 4}, 1), random_tensor({length}, 2)};
    CHECK(difference(runner.run(inputs)[0], run_once(s.graph, inputs, {.plain = true})[0]) == "");
  }
  CHECK_THROWS_AS(runner.run({random_tensor({5, 4}, 1), random_tensor({3}, 2)}), Error);
}

}  // namespace
}  // namespace tract::test
