// Float ops between Dequantize and Quantize run on the integers.

#include "core/ops/build.h"
#include "core/ops/layers.h"
#include "core/ops/math/matmul.h"
#include "core/ops/nn/conv.h"
#include "test/core/cpu/integer_trial.h"

namespace tract {
namespace {

using ops::BinaryFn;
using ops::Quantisation;
using test::IntegerTrial;
using Names = std::vector<std::string>;

Outlet real(IntegerTrial& t, const IntegerTrial::Operand& x) { return ops::dequantize(t.b, x.outlet, x.quantisation); }

Outlet stored(IntegerTrial& t, Outlet y, double scale) {
  return ops::quantize(t.b, y, t.quantisation(Type::U8, scale), ops::Ties::ToEven);
}

Quantisation by_channel(IntegerTrial& t, int64_t count, int axis) {
  Quantisation quantisation{Type::I8, std::vector<float>(count), {0}, axis};
  for (float& scale : quantisation.scales) scale = t.near(0.01);
  return quantisation;
}

// As a channels-first format spells it. The bias is stored in `bias_unit` times the units of the sums.
Names run_convolution(uint32_t seed, bool depthwise, float bias_unit) {
  IntegerTrial t(seed);
  constexpr int64_t kInputs = 6, kOutputs = 12;
  const IntegerTrial::Operand x = t.input(t.one_of({Type::I8, Type::U8}), {1, kInputs, 5, 7});
  const Quantisation weights = by_channel(t, kOutputs, 0);
  Quantisation bias{Type::I32, weights.scales, {0}};
  for (float& scale : bias.scales) scale *= x.quantisation.scale() * bias_unit;

  const Tensor integers = t.integers(Type::I8, {kOutputs, depthwise ? 1 : kInputs, 3, 3});
  Outlet filter = ops::transpose(t.b, ops::dequantize(t.b, t.b.constant(integers), weights), {2, 3, 1, 0});
  if (depthwise) filter = ops::reshape(t.b, filter, {3, 3, kInputs, kOutputs / kInputs});
  Outlet y = t.b.add(make_op<ops::Conv>(ops::Window::plain(2), depthwise),
                     {ops::to_channels_last(t.b, real(t, x), 2), filter});
  const Outlet offsets = t.b.constant(t.integers(Type::I16, {kOutputs}).cast(Type::I32));
  y = ops::to_channels_first(t.b, ops::binary(t.b, BinaryFn::Add, y, ops::dequantize(t.b, offsets, bias)), 2);
  y = ops::binary(t.b, BinaryFn::Minimum, ops::unary(t.b, ops::UnaryFn::Relu, y), t.b.constant(Type::F32, 30));
  return t.run(stored(t, y, 0.3), 1);
}

TEST_CASE("a convolution takes in its conversions, its bias and its clamps") {
  for (uint32_t seed = 0; seed < 4; ++seed) {
    CHECK(run_convolution(seed, false, 1) == Names{"Transpose", "IntegerConv", "Transpose"});
    CHECK(run_convolution(seed, true, 1) == Names{"Transpose", "IntegerDepthwiseConv", "Transpose"});
  }
}

TEST_CASE("a bias in other units keeps its layer in floats") {
  CHECK(std::ranges::count(run_convolution(1, false, 1.5F), "IntegerConv") == 0);
}

TEST_CASE("a product runs in integers only if its scales go by column") {
  for (const int axis : {0, 1}) {
    IntegerTrial t(axis);
    const Outlet x = real(t, t.input(Type::U8, {4, 9}));
    const Outlet weights = ops::dequantize(t.b, t.b.constant(t.integers(Type::I8, {9, 9})), by_channel(t, 9, axis));
    const Names names = t.run(stored(t, t.b.add(make_op<ops::MatMul>(), {x, weights}), 0.3), 1);
    CHECK((names == Names{"IntegerMatMul"}) == (axis == 1));
  }
}

TEST_CASE("sums and products between conversions keep their bits") {
  for (uint32_t seed = 0; seed < 12; ++seed) {
    IntegerTrial t(seed);
    const BinaryFn fn = seed % 2 == 0 ? BinaryFn::Add : BinaryFn::Mul;
    const Outlet a = real(t, t.input(Type::U8, {9, 70})), b = real(t, t.input(Type::I8, {t.one_of({1, 9}), 70}));
    Outlet y = ops::binary(t.b, fn, a, b);
    if (seed % 3 == 0) y = ops::unary(t.b, ops::UnaryFn::Relu6, y);
    CHECK(t.run(stored(t, y, 0.1)) == Names{fn == BinaryFn::Add ? "IntegerAdd" : "IntegerMul"});
  }
}

TEST_CASE("a maximum between equal conversions needs neither") {
  IntegerTrial t(1);
  const IntegerTrial::Operand x = t.input(Type::U8, {1, 6, 6, 5});
  const Outlet y = t.b.add(make_op<ops::Pool>(ops::PoolFn::Max, Ints{2, 2}, ops::Window::plain(2)), {real(t, x)});
  CHECK(t.run(ops::quantize(t.b, y, x.quantisation, ops::Ties::ToEven)) == Names{"MaxPool"});
}

}  // namespace
}  // namespace tract
