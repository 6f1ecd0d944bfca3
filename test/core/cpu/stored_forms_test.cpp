// Fast paths for what converters write: weights that were bytes, and transposed convolutions that tile their result.
#include "core/kernels/conv/byte_weights.h"
#include "core/ops/build.h"
#include "core/ops/math/matmul.h"
#include "core/ops/nn/conv.h"
#include "test/core/cpu/trial.h"
#include "test/core/kernels/each_isa.h"

namespace tract {
namespace {

Tensor scaled_bytes(int64_t depth, int64_t columns, bool by_column) {
  Tensor weights = test::random_tensor({depth, columns}, 3, -100, 100, Type::I32).cast(Type::F32);
  const std::span<float> values = weights.mutable_values<float>();
  std::fill_n(values.begin(), by_column ? columns : 1, -127);
  for (size_t i = 0; i < values.size(); ++i) values[i] *= 0.00137F * float(by_column ? i % columns + 1 : 1);
  return weights;
}

bool has_byte_form(const Tensor& weights) {
  const auto depth = size_t(weights.dim(0)), columns = size_t(weights.dim(1));
  return kernels::ByteWeights::of(kernels::PackedMatrix({weights.data(), depth, columns, columns}).panels())
      .has_value();
}

TEST_CASE("weights are read as bytes only where that gives the very same results") {
  const bool by_column = GENERATE(false, true), is_spoilt = GENERATE(false, true);
  Tensor weights = scaled_bytes(130, 300, by_column);
  if (is_spoilt) weights.mutable_values<float>()[1000] += 1e-4F;
  kernels::for_each_isa([&] {
    CHECK(has_byte_form(weights) == !is_spoilt);
    test::Trial t;
    t.tolerance = {1e-3, 1e-3};
    t.run({t.b.add(make_op<ops::MatMul>(), {t.input({1, 130}), t.b.constant(weights)})});
    // The first run packs floats for itself.
    Session session(2);
    State state(std::make_shared<const Plan>(t.graph, t.facts, PlanOptions{.codegen = t.passes}), session);
    const Tensor first = state.run(t.values)[0].clone();
    CHECK(state.run(t.values)[0] == first);
  });
}

TEST_CASE("a transposed convolution whose windows tile its result is a pointwise one") {
  const int64_t block = GENERATE(2, 3), channels = GENERATE(1, 3), overlap = GENERATE(0, 1);
  ops::Window window = ops::Window::plain(2);
  window.strides = {block, block};
  window.same = true;
  test::Trial t;
  const Outlet filter = t.b.constant(test::random_tensor({block + overlap, block, channels, 5}, 9));
  const Outlets in = {t.b.ints({2, 4 * block, 3 * block, channels}), filter, t.input({2, 4, 3, 5})};
  CHECK(t.run({t.b.add(make_op<ops::ConvTranspose>(window), in)}, "DepthToSpace") == (overlap == 0 ? 1 : 0));
}

TEST_CASE("a transposed depthwise convolution with no stride runs as a plain one") {
  const auto [stride, before, is_plain] =
      GENERATE(table<int64_t, int64_t, bool>({{1, 0, true}, {1, 3, true}, {1, 4, true}, {1, 5, false}, {2, 1, false}}));
  const ops::Window window{{stride, 1}, {2, 1}, {before, 0}, {1, 1}};
  test::Trial t;
  const Outlet filter = t.b.constant(test::random_tensor({3, 2, 5, 1}, 9));
  const Outlets in = {t.b.ints({2, 9, 6, 5}), filter, t.input({2, (5 + before) / stride + 1, 6, 5})};
  CHECK(t.run({t.b.add(make_op<ops::ConvTranspose>(window, true), in)}, "FusedDepthwiseConv") == (is_plain ? 1 : 0));
}

}  // namespace
}  // namespace tract
