// Every fused op on images of one line, one column or no elements, writing to every kind of destination.

#include <array>
#include <random>

#include "core/ops/build.h"
#include "core/ops/math/matmul.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/normalise.h"
#include "core/ops/nn/pool.h"
#include "test/core/cpu/trial.h"
#include "test/core/kernels/each_isa.h"
#include "test/support/workers.h"

namespace tract {
namespace {

enum class Fused { Gate, Convolution, Depthwise, Bottleneck, Average, Maximum, Attention, Chain, Count };
enum class Target { Output, FirstPart, MiddlePart, LastPart, TwoParts, PlusInput, PlusItself, Strided, Count };

struct Layers : test::Trial {
  static constexpr int64_t kChannels = 16;

  static ops::Window same(int64_t stride = 1) {
    ops::Window window = ops::Window::plain(2);
    window.same = true;
    window.strides = {stride, stride};
    return window;
  }

  Outlet conv(Outlet x, const Ints& kernel, bool depthwise = false, int64_t stride = 1) {
    const Shape shape = {kernel[0], kernel[1], kChannels, depthwise ? 1 : kChannels};
    const Outlet sum = b.add(make_op<ops::Conv>(same(stride), depthwise),
                             {x, b.constant(test::random_tensor(shape, ++seed, -0.2, 0.2))});
    return ops::binary(b, ops::BinaryFn::Add, sum, b.constant(test::random_tensor({kChannels}, ++seed)));
  }

  Outlet fused(Fused kind, Outlet x, const Ints& kernel) {
    const auto gate = [&](Outlet signal, Outlet opening) {
      return ops::binary(b, ops::BinaryFn::Mul, ops::unary(b, ops::UnaryFn::Tanh, signal),
                         ops::unary(b, ops::UnaryFn::Sigmoid, opening));
    };
    switch (kind) {
      case Fused::Gate: {
        const Outlet signal = conv(x, kernel);
        return gate(signal, conv(x, kernel));
      }
      case Fused::Convolution: return ops::unary(b, ops::UnaryFn::Relu, conv(x, kernel));
      case Fused::Depthwise: return conv(x, kernel, true);
      case Fused::Bottleneck: return conv(conv(conv(x, {1, 1}), kernel, true), {1, 1});
      case Fused::Average: return conv(b.add(make_op<ops::Pool>(ops::PoolFn::Average, kernel, same()), {x}), {1, 1});
      case Fused::Maximum: return b.add(make_op<ops::Pool>(ops::PoolFn::Max, kernel, same()), {x});
      case Fused::Attention: {
        const Outlet scores = b.add(make_op<ops::MatMul>(false, true), {conv(x, {1, 1}), x});
        return b.add(make_op<ops::MatMul>(false, false), {b.add(make_op<ops::Softmax>(false), {scores}), x});
      }
      default: return gate(x, x);
    }
  }

  Outlet sent_to(Target target, Outlet y, Outlet x) {
    switch (target) {
      case Target::FirstPart: return ops::concat(b, {y, x}, 3);
      case Target::MiddlePart: return ops::concat(b, {conv(x, {1, 1}), y, x}, 3);
      case Target::LastPart: return ops::concat(b, {x, y}, 3);
      case Target::TwoParts: return ops::concat(b, {y, conv(y, {1, 1}), y}, 3);
      case Target::PlusInput: return ops::binary(b, ops::BinaryFn::Add, y, x);
      case Target::PlusItself: return ops::binary(b, ops::BinaryFn::Add, y, y);
      case Target::Strided: return conv(y, {1, 1}, false, 2);
      default: return y;
    }
  }

  uint64_t seed = 0;
};

TEST_CASE("a gated pair is fused on a line or a column, and wherever its result goes") {
  const bool is_column = GENERATE(false, true);
  const int target = GENERATE(range(0, int(Target::Strided)));
  CAPTURE(is_column, target);
  kernels::for_each_isa([&] {
    const test::WorkersMustRun workers;
    Layers t;
    const Outlet x = t.input({2, is_column ? 90 : 1, is_column ? 1 : 90, Layers::kChannels});
    const Outlet y = t.fused(Fused::Gate, x, is_column ? Ints{3, 1} : Ints{1, 3});
    const size_t fused = t.run({t.sent_to(Target(target), y, x)}, "FusedGatedConv");
    // A sum with another tensor goes into the second layer's epilogue instead.
    if (Target(target) != Target::PlusInput) CHECK(fused == 1);
  });
}

TEST_CASE("fused ops give the plain answers on odd shapes, wherever their results go") {
  const test::WorkersMustRun workers;
  const std::array<Shape, 7> images = {
      {{2, 40, 1}, {2, 1, 40}, {3, 1, 1}, {1, 2, 33}, {0, 5, 5}, {1, 0, 5}, {1, 5, 0}}};
  const std::array<Ints, 3> windows = {{{3, 1}, {1, 3}, {3, 3}}};
  std::mt19937 dice(1);
  for (int trial = 0; trial < int(Fused::Count) * int(Target::Count); ++trial) {
    for (Shape shape : images) {
      const Ints& kernel = windows.at(dice() % windows.size());
      CAPTURE(trial, shape, kernel);
      shape.push_back(Layers::kChannels);
      Layers t;
      // A computed input may be overwritten once it has been read.
      const Outlet x = ops::unary(t.b, ops::UnaryFn::Neg, t.input(shape));
      const Outlet y = t.fused(Fused(trial % int(Fused::Count)), x, kernel);
      t.run({t.sent_to(Target(trial / int(Fused::Count)), y, x)});
    }
  }
}

TEST_CASE("an average that moves behind a pointwise layer still gives exactly the bias for zeros") {
  Layers t;
  const Outlet x = t.input({1, 6, 6, 64});
  std::ranges::fill(t.values[0].mutable_values<float>(), 0.0F);
  const Outlet pooled = t.b.add(make_op<ops::Pool>(ops::PoolFn::Average, Ints{3, 3}, Layers::same()), {x});
  const Outlet sum =
      t.b.add(make_op<ops::Conv>(Layers::same()), {pooled, t.b.constant(test::random_tensor({1, 1, 64, 32}, 1))});
  t.tolerance = {0, 0};
  t.run({ops::binary(t.b, ops::BinaryFn::Add, sum, t.b.constant(test::random_tensor({32}, 2)))});
}

}  // namespace
}  // namespace tract
