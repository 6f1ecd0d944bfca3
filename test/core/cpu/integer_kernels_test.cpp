// Each integer kernel gives the bits of the plain evaluation.

#include <cmath>

#include "core/ops/array/pad.h"
#include "core/ops/build.h"
#include "core/ops/math/matmul.h"
#include "core/ops/nn/conv.h"
#include "test/core/cpu/integer_trial.h"

namespace tract {
namespace {

namespace fixed = ops::fixed_point;
using fixed::Operand;
using ops::BinaryFn;
using test::IntegerTrial;
using Names = std::vector<std::string>;

template <class Test>
void for_each_seed(uint32_t count, Test test) {
  for (uint32_t seed = 0; seed < count; ++seed) {
    INFO("seed " << seed);
    IntegerTrial trial(seed);
    test(trial);
  }
}

Type byte_type(IntegerTrial& t) { return t.one_of({Type::I8, Type::U8}); }
Type any_type(IntegerTrial& t) { return t.one_of({Type::I8, Type::I8, Type::U8, Type::I16}); }

ops::Window window_of(IntegerTrial& t, size_t rank, int64_t max_dilation = 2) {
  ops::Window window = ops::Window::plain(rank);
  window.same = true;
  for (size_t axis = 0; axis < rank; ++axis) {
    window.strides[axis] = t.one_of({1, 1, 2, 3});
    window.dilations[axis] = t.one_of<int64_t>({1, 1, max_dilation});
  }
  return window;
}

// Weights, a bias and a result whose scale keeps most sums in range. Some channels are dead, with a huge bias.
struct Parameters {
  Parameters(IntegerTrial& t, const Operand& x, const Shape& shape, int64_t outputs) {
    const Type type = x.quantisation.type, weights_type = type == Type::U8 ? Type::U8 : Type::I8;
    weights = {t.b.constant(t.integers(weights_type, shape)), t.quantisation(weights_type, 0.01)};
    if (weights_type == Type::I8) weights.quantisation.zero_points = {0};
    Ints biases;
    if (t.between(0, 2) > 0) weights.quantisation.scales.resize(outputs);
    for (float& scale : weights.quantisation.scales) scale = t.near(0.01);
    for (int64_t i = 0; i < outputs; ++i) {
      const bool is_dead = !weights.quantisation.is_per_tensor() && t.between(0, 20) == 0;
      if (is_dead) weights.quantisation.scales[i] *= 1e-6F;
      biases.push_back(is_dead ? t.between(-2'000'000'000, 2'000'000'000) : t.between(-3000, 3000));
    }
    if (t.between(0, 3) > 0)
      bias = t.b.constant(Tensor::from_ints(type == Type::I16 ? Type::I64 : Type::I32, {outputs}, biases));
    const double spread = t.between(0, 9) == 0 ? 0.01 : std::sqrt(double(volume(shape)) / double(outputs));
    result = {t.quantisation(type, 0.1 * spread)};
    if (t.between(0, 1) == 0) result.low = 0;
    if (t.between(0, 3) == 0) result.high = 6;
  }

  Operand weights;
  std::optional<Outlet> bias;
  fixed::Result result;
};

TEST_CASE("integer convolutions") {
  for_each_seed(120, [](IntegerTrial& t) {
    const int64_t groups = t.one_of({1, 1, 1, 2, 6}), inputs = t.one_of({1, 3, 4, 9});
    const int64_t outputs = groups * (groups > 1 ? t.one_of({1, 3, 20}) : t.one_of({1, 8, 17, 24, 64, 70, 128}));
    const Operand x = t.input(any_type(t), {t.between(1, 2), t.between(1, 6), t.between(1, 7), groups * inputs});
    const Parameters p(t, x, {t.one_of({1, 1, 3}), t.between(1, 3), inputs, outputs}, outputs);
    t.run(fixed::conv(t.b, window_of(t, 2), false, x, p.weights, p.bias, p.result));
  });
}

TEST_CASE("integer depthwise convolutions") {
  for_each_seed(100, [](IntegerTrial& t) {
    const int64_t channels = t.one_of({1, 3, 8, 24, 64, 67}), multiplier = t.one_of({1, 1, 1, 2});
    const Operand x = t.input(any_type(t), {t.between(1, 2), t.between(1, 6), t.between(1, 9), channels});
    const Parameters p(t, x, {t.one_of({1, 3, 3}), t.one_of({1, 2, 3, 3}), channels, multiplier},
                       channels * multiplier);
    t.run(fixed::conv(t.b, window_of(t, 2), true, x, p.weights, p.bias, p.result));
  });
}

TEST_CASE("integer convolutions of several bands and chunks") {
  for_each_seed(8, [](IntegerTrial& t) {
    const bool depthwise = t.between(0, 1) == 0;
    const Operand x = t.input(byte_type(t), {1, 50, 31, 16});
    const Parameters p(t, x, {3, t.one_of({1, 3}), 16, depthwise ? 1 : 5}, depthwise ? 16 : 5);
    t.run(fixed::conv(t.b, window_of(t, 2), depthwise, x, p.weights, p.bias, p.result));
  });
}

TEST_CASE("integer transposed convolutions") {
  for_each_seed(40, [](IntegerTrial& t) {
    const ops::Window window = window_of(t, 2, 1);
    const int64_t rows = t.between(1, 4), columns = t.between(1, 4), outputs = t.one_of({1, 5, 18});
    const Operand x = t.input(any_type(t), {2, rows, columns, 3});
    const Parameters p(t, x, {t.between(1, 4), t.between(1, 3), outputs, 3}, outputs);
    const Outlet shape = t.b.ints({2, rows * window.strides[0], columns * window.strides[1], outputs});
    t.run(fixed::conv_transpose(t.b, window, shape, x, p.weights, p.bias, p.result));
  });
}

TEST_CASE("integer dense layers") {
  for_each_seed(60, [](IntegerTrial& t) {
    const int64_t depth = t.one_of({1, 7, 32, 530}), outputs = t.one_of({1, 12, 48, 65, 130});
    const Operand x = t.input(any_type(t), {depth > 100 ? 1 : t.between(1, 29), depth});
    const Parameters p(t, x, {outputs, depth}, outputs);
    t.run(fixed::dense(t.b, x, p.weights, p.bias, p.result));
  });
}

TEST_CASE("products of two computed integer tensors") {
  for_each_seed(30, [](IntegerTrial& t) {
    const int64_t depth = t.between(1, 20), rows = t.between(1, 9), columns = t.between(1, 20);
    const bool turns_x = t.between(0, 3) == 0, turns_y = t.between(0, 1) == 0;
    const Operand x = t.input(Type::I8, {t.between(1, 2), 3, turns_x ? depth : rows, turns_x ? rows : depth});
    const Operand y = t.input(Type::I8, {t.one_of({1, 3}), turns_y ? columns : depth, turns_y ? depth : columns});
    t.run(fixed::matmul(t.b, x, y, turns_x, turns_y, {t.quantisation(Type::I8, 1)}));
  });
}

TEST_CASE("sums of bytes with a computed zero point, and one for each column") {
  for_each_seed(30, [](IntegerTrial& t) {
    const Type type = byte_type(t), weights_type = byte_type(t);
    const int64_t depth = t.between(1, 40), columns = t.one_of({3, 64, 130});
    const Outlet x = t.input(t.integers(type, {t.between(1, 30), depth})), zero_point = t.input(t.integers(type, {}));
    const Tensor zero_points = t.integers(weights_type, t.between(0, 1) == 0 ? Shape{} : Shape{columns});
    t.run(ops::integer_product(t.b, make_op<ops::MatMul>(), x, zero_point,
                               t.b.constant(t.integers(weights_type, {depth, columns})), t.b.constant(zero_points)));
  });
}

TEST_CASE("only padding with the zero point joins an integer convolution") {
  for (const int64_t excess : {0, 1}) {
    IntegerTrial t(1);
    Operand x = t.input(Type::I8, {1, 5, 5, 4});
    x.quantisation.zero_points = {-7};
    x.outlet = t.b.add(make_op<ops::Pad>(), {x.outlet, t.b.constant(test::ints({4, 2}, {0, 0, 0, 1, 2, 1, 0, 0})),
                                             t.b.constant(Type::I8, double(excess - 7))});
    const Parameters p(t, x, {3, 3, 4, 8}, 8);
    const Names names = t.run(fixed::conv(t.b, ops::Window::plain(2), false, x, p.weights, p.bias, p.result));
    CHECK(names == (excess == 0 ? Names{"IntegerConv"} : Names{"Pad", "IntegerConv"}));
  }
}

TEST_CASE("functions of two quantised elements") {
  using enum BinaryFn;
  for_each_seed(120, [](IntegerTrial& t) {
    const Type type = any_type(t);
    const BinaryFn fn = t.one_of({Add, Add, Sub, Sub, Mul, Div, SquaredDifference, Prelu, Less});
    const Operand x = t.input(type, {t.between(0, 15) == 0 ? 230 : 5, 37});
    Operand y = t.input(type, t.between(0, 1) == 0 ? Shape{37} : *t.b.fact(x.outlet).fixed_shape());
    if (t.between(0, 3) == 0) y.outlet = t.b.constant(t.integers(type, t.between(0, 1) == 0 ? Shape{} : Shape{37}));
    t.run(
        fixed::binary(t.b, fn, x, y, {t.quantisation(type, t.one_of({0.001, 0.1, 0.1})), t.one_of({0.F, -INFINITY})}));
  });
}

TEST_CASE("a chain of functions of one byte is one table") {
  for_each_seed(6, [](IntegerTrial& t) {
    const Operand x = t.input(byte_type(t), {3, 111});
    const ops::Quantisation middle = t.quantisation(Type::I8, 0.01), last = t.quantisation(byte_type(t), 0.01);
    const Outlet real = ops::dequantize(t.b, fixed::unary(t.b, ops::UnaryFn::Tanh, 0, x, middle), middle);
    const Outlet y = ops::binary(t.b, BinaryFn::Mul, real, t.b.constant(Type::F32, 0.7));
    CHECK(t.run(ops::quantize(t.b, y, last, ops::Ties::AwayFromZero)) == Names{"Lookup"});
  });
}

TEST_CASE("tables from and to 16 bits") {
  for_each_seed(6, [](IntegerTrial& t) {
    const Operand x = t.input(any_type(t), {200});
    t.run(fixed::requantise(t.b, x, t.quantisation(t.one_of({Type::I8, Type::I16, Type::I32}), 0.1)));
  });
}

TEST_CASE("conversions between floats and integers") {
  for_each_seed(24, [](IntegerTrial& t) {
    ops::Quantisation quantisation = t.quantisation(any_type(t), 0.1);
    quantisation.scales = {t.one_of({0.25F, 0.1F})};
    std::vector<float> values = {NAN, INFINITY, -INFINITY, 1e30F, -1e30F, 0.25F * 0.49999997F};
    for (int i = -600; i < 600; ++i) values.push_back(float(i) / 8);
    const Outlet x = t.input(test::floats({std::ssize(values)}, values));
    t.run(ops::quantize(t.b, x, quantisation, t.one_of({ops::Ties::ToEven, ops::Ties::AwayFromZero})));
  });
  for_each_seed(24, [](IntegerTrial& t) {
    const Shape shape = {3, 5, 37};
    Operand x = t.input(any_type(t), shape);
    x.quantisation.axis = int(t.between(0, 2));
    x.quantisation.scales.resize(t.between(0, 3) == 0 ? 1 : shape[x.quantisation.axis]);
    for (float& scale : x.quantisation.scales) scale = t.near(1);
    t.run(ops::dequantize(t.b, x.outlet, x.quantisation));
  });
}

TEST_CASE("the first extreme of narrow integers") {
  for_each_seed(12, [](IntegerTrial& t) {
    const Outlet x = t.input(any_type(t), {2, 40, 17}).outlet, axis = t.b.constant(Type::I32, double(t.between(0, 2)));
    t.run(t.b.add(make_op<ops::ArgExtreme>(t.between(0, 1) == 0, t.one_of({Type::I32, Type::I64})), {x, axis}));
  });
}

TEST_CASE("a product of widened bytes is one of the bytes") {
  for (const double weight : {127, 128}) {
    IntegerTrial t(1);
    const Outlet x = ops::reshape(t.b, ops::cast(t.b, t.input(Type::I8, {5, 4, 3}).outlet, Type::I32), {5, 12});
    const Outlet y = t.b.add(make_op<ops::MatMul>(), {x, t.b.constant(Tensor::filled(Type::I32, {12, 7}, weight))});
    CHECK((t.run(y) == Names{"IntegerMatMul"}) == (weight == 127));
  }
}

TEST_CASE("pools, sums, means and resizing of bytes") {
  const auto image = [](IntegerTrial& t) {
    return t.input(byte_type(t), {t.between(1, 2), t.between(1, 7), t.between(1, 7), t.one_of({1, 8, 19, 70})});
  };
  for_each_seed(40, [&](IntegerTrial& t) {
    const Operand x = image(t);
    t.run(fixed::pool(t.b, t.one_of({ops::PoolFn::Max, ops::PoolFn::Average}), {t.between(1, 4), t.between(1, 3)},
                      window_of(t, 2, 1), x, {x.quantisation}));
  });
  for_each_seed(40, [&](IntegerTrial& t) {
    const Operand x = image(t);
    t.run(fixed::reduce(t.b, t.one_of({ops::ReduceFn::Mean, ops::ReduceFn::Sum}), x,
                        t.b.ints(t.one_of<Ints>({{1, 2}, {3}, {0, 2}, {1}})), t.between(0, 1) == 0,
                        t.quantisation(x.quantisation.type, 0.05)));
  });
  for_each_seed(30, [&](IntegerTrial& t) {
    using enum ops::ResizeGrid;
    const Operand x = image(t);
    t.run(fixed::resize_bilinear(t.b, t.one_of({Legacy, Corners, HalfPixel}), x,
                                 t.b.ints({t.between(1, 12), t.between(1, 12)})));
  });
}

}  // namespace
}  // namespace tract
