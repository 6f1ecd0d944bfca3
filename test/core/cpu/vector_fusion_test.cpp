#include <random>

#include "core/ops/array/gather.h"
#include "core/ops/array/join.h"
#include "core/ops/array/select.h"
#include "core/ops/build.h"
#include "core/ops/math/matmul.h"
#include "core/ops/math/plain_functions.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/normalise.h"
#include "core/passes/idioms/idioms.h"
#include "core/runtime/runner.h"
#include "test/core/cpu/trial.h"
#include "test/core/kernels/each_isa.h"
#include "test/support/workers.h"

namespace tract {
namespace {

using namespace ops;
using test::Trial;
using enum BinaryFn;

TEST_CASE("an LSTM cell is one loop with two results") {
  Trial t;
  const Outlet all = t.input({3, 4 * 21}), cell = t.input({3, 21});
  t.values[0].mutable_values<float>()[5] = NAN;
  t.values[1].mutable_values<float>()[30] = INFINITY;
  const Outlets gates = t.b.add_all(make_op<Split>(4), {all, t.b.constant(Type::I32, 1)});
  const auto opened = [&](int gate, Outlet x) {
    return binary(t.b, Mul, unary(t.b, UnaryFn::Sigmoid, gates[gate]), x);
  };
  const Outlet next = binary(t.b, Add, opened(1, cell), opened(0, unary(t.b, UnaryFn::Tanh, gates[2])));
  CHECK(t.run({opened(3, unary(t.b, UnaryFn::Tanh, next)), next}) == 1);
  CHECK(t.steps == 1);
}

TEST_CASE("fusion keeps the rounding of a narrow value in the middle of a chain") {
  Trial t;
  const Outlet x = binary(t.b, Mul, t.input({50}), t.b.constant(Type::F32, 3));
  const auto lost = [&](Type type) { return binary(t.b, Sub, cast(t.b, cast(t.b, x, type), Type::F32), x); };
  CHECK(t.run({lost(Type::F16), lost(Type::BF16), lost(Type::I32)}) > 0);
}

TEST_CASE("random graphs of element-wise ops, views, slices and reductions give the plain answers") {
  std::mt19937 dice(1);
  size_t fused = 0;
  for (int trial = 0; trial < 150; ++trial) {
    CAPTURE(trial);
    Trial t;
    const Dims shape = {4, 6, 5};
    const Outlets narrow = {t.input({5}), t.input({4, 1, 1}), t.input({6, 1}), t.b.constant(Type::F32, 0.5)};
    Outlets made = {t.input({4, 6, 5}), slice(t.b, t.input({4, 6, 9}), 2, 3, 8),
                    transpose(t.b, t.input({6, 4, 5}), {1, 0, 2})};
    const auto pick = [&] { return made[made.size() - 1 - dice() % std::min<size_t>(made.size(), 5)]; };
    for (int nodes = trial % 10 == 0 ? 120 : 12; nodes > 0; --nodes) {
      const Outlet x = pick();
      const Outlet y = dice() % 3 == 0 ? narrow[dice() % 4] : pick();
      switch (dice() % 8) {
        case 0: made.push_back(unary(t.b, UnaryFn::Tanh, binary(t.b, Mul, x, y))); break;
        case 1: made.push_back(binary(t.b, Add, y, x)); break;
        case 2: made.push_back(binary(t.b, Minimum, x, y)); break;
        case 3: made.push_back(t.b.add(make_op<Select>(), {binary(t.b, Less, narrow[0], narrow[1]), x, y})); break;
        case 4: made.push_back(binary(t.b, Sub, x, reduce(t.b, ReduceFn::Mean, pick(), {1}, true))); break;
        case 5: made.push_back(reshape(t.b, binary(t.b, Mul, reshape(t.b, x, {3, 8, 5}), narrow[0]), shape)); break;
        case 6: made.push_back(reshape(t.b, transpose(t.b, x, {2, 0, 1}), shape)); break;
        default: made.push_back(unary(t.b, UnaryFn::Softsign, x));
      }
    }
    fused += t.run({made.back(), pick(), made[dice() % made.size()]});
  }
  CHECK(fused > 150);
}

TEST_CASE("reductions, softmax and gathers have fast paths that give the plain answers") {
  for (const Type type : {Type::F32, Type::F16}) {
    Trial t;
    const Outlet x = t.input({3, 7, 19}, type), one = t.b.constant(Type::I32, 1);
    const Outlet best = t.b.add(make_op<ArgExtreme>(true, Type::I64), {x, one});
    t.run({reduce(t.b, ReduceFn::Mean, x, {0, 2}, false), t.b.add(make_op<Softmax>(true), {x}), best,
           t.b.add(make_op<Gather>(1), {x, best, one}),
           reduce(t.b, ReduceFn::Any, binary(t.b, Greater, x, t.b.constant(type, 1.7)), {1}, true)});
  }
}

TEST_CASE("integers and f64 have fast paths that give the plain answers") {
  for (const Type type : {Type::I32, Type::I64, Type::F64}) {
    Trial t;
    const Outlet x = t.input({3, 40, 37}, type), y = t.input({40, 1}, type);
    if (type == Type::F64) t.values[0].mutable_values<double>()[99] = NAN;
    Outlets results = {t.b.add(make_op<Select>(), {binary(t.b, Less, x, y), x, y})};
    for (const BinaryFn fn : {Add, Sub, Mul, Maximum, Minimum, Equal, NotEqual, LessEqual, Greater, GreaterEqual}) {
      results.push_back(binary(t.b, fn, x, y));
    }
    for (const BinaryFn fn : type == Type::F64 ? std::vector{Div} : std::vector{BitwiseAnd, BitwiseOr, BitwiseXor}) {
      results.push_back(binary(t.b, fn, y, x));
    }
    for (const Type to : {Type::F32, Type::F64, Type::I32, Type::I64}) results.push_back(cast(t.b, x, to));
    for (const ReduceFn fn : {ReduceFn::Sum, ReduceFn::Max, ReduceFn::Min}) {
      for (const Ints& axes : {Ints{1}, {2}, {1, 2}, {0, 2}, {}}) results.push_back(reduce(t.b, fn, x, axes, false));
    }
    t.run(results);
  }
}

TEST_CASE("products and tanh in f64 keep its digits") {
  for (int form = 0; form < 4; ++form) {
    kernels::for_each_isa([&] {
      const bool turn_a = form % 2, turn_b = form / 2;
      Trial t;
      t.tolerance = {.atol = 1e-14, .rtol = 1e-14};
      const Outlet a = t.input(turn_a ? Shape{9, 13} : Shape{2, 7, 9}, Type::F64);
      const Outlet b = t.input(turn_b ? Shape{21, 9} : Shape{9, 21}, Type::F64);
      t.values[0].mutable_values<double>()[4] = NAN;
      t.values[1].mutable_values<double>()[50] = INFINITY;
      const Outlet product = t.b.add(make_op<MatMul>(turn_a, turn_b), {a, b});
      t.run({product, unary(t.b, UnaryFn::Tanh, product)});
    });
  }
}

TEST_CASE("integer division rounds down, and refuses zero") {
  const int64_t odd_one = GENERATE(9, -1, 0);
  Trial t;
  const Outlet x = t.input({5, 1}, Type::I32), y = t.input({4}, Type::I32);
  t.values = {test::ints({5, 1}, {7, -7, 0, 6, INT32_MIN}), test::ints({4}, {2, -3, 1, odd_one})};
  const Outlets results = {binary(t.b, FloorDiv, x, y), binary(t.b, FloorMod, x, y)};
  if (odd_one != 0) {
    t.run(results);
  } else {
    t.graph.add_output("quotient", results[0]);
    CHECK_THROWS_WITH(run_once(t.graph, t.values), ContainsSubstring("division by zero"));
  }
}

TEST_CASE("every function of floats gives the plain answer on every instruction set") {
  for (const Type type : {Type::F32, Type::F64}) {
    kernels::for_each_isa([&] {
      Trial t;
      const Outlet x = t.input({160}, type), y = t.input({160}, type);
      std::vector<double> values = t.values[0].doubles();
      for (int i = 0; i < 32; ++i) values[i] /= 2, values[32 + i] = 1.1 + 9 * std::abs(values[32 + i]);
      std::ranges::copy(std::vector<double>{NAN, INFINITY, -INFINITY, 0, 1, -1}, values.end() - 20);
      t.values[0].assign(values);
      Outlets results;
      for (const UnaryFn fn : kUnaryFns) {
        if (is_defined_for(row_of(fn), type)) results.push_back(unary(t.b, fn, x));
      }
      for (const BinaryFn fn : kBinaryFns) {
        if (is_defined_for(row_of(fn), type)) results.push_back(binary(t.b, fn, y, x));
      }
      t.run(results);
    });
  }
}

TEST_CASE("a cast of floats out of range gives the plain answer") {
  Trial t;
  const Outlet x = t.input({6});
  t.values[0] = test::floats({6}, {NAN, INFINITY, -INFINITY, 3e9F, 300.7F, -1.5F});
  t.run({cast(t.b, x, Type::I32), cast(t.b, x, Type::U8), cast(t.b, x, Type::F16), cast(t.b, x, Type::F64)});
}

TEST_CASE("attention is fused with its transposes, unless its weights are read too") {
  const bool reads_weights = GENERATE(false, true);
  Trial t;
  const Outlet packed = t.input({2, 9, 3, 8});
  const auto heads = [&](Outlet x) { return transpose(t.b, x, {0, 2, 1, 3}); };
  const Outlet query = heads(t.input({2, 5, 3, 8})), mask = t.input({2, 1, 1, 9});
  const Outlet scores = t.b.add(make_op<MatMul>(false, true), {query, heads(packed)});
  const Outlet scaled = binary(t.b, Div, scores, t.b.constant(Type::F32, 3));
  const Outlet weights = t.b.add(make_op<Softmax>(), {binary(t.b, Add, mask, scaled)});
  Outlets outputs = {heads(t.b.add(make_op<MatMul>(), {weights, heads(t.input({2, 9, 1, 6}))}))};
  if (reads_weights) outputs.push_back(weights);
  t.passes.insert(t.passes.begin(), {"attention", idioms::attention_idioms()});
  CHECK(t.run(outputs, "FusedAttention") == (reads_weights ? 0 : 1));
  if (!reads_weights) CHECK(t.steps == 1);
}

TEST_CASE("attention reads its heads through the split of one projection") {
  Trial t;
  const Outlets parts = t.b.add_all(make_op<Split>(3), {t.input({2, 9, 36}), t.b.constant(Type::I32, -1)});
  const auto heads = [&](Outlet x) { return transpose(t.b, reshape(t.b, x, {2, 9, 3, 4}), {0, 2, 1, 3}); };
  const Outlet scores = t.b.add(make_op<MatMul>(false, true), {heads(parts[0]), heads(parts[1])});
  t.passes.insert(t.passes.begin(), {"attention", idioms::attention_idioms()});
  CHECK(t.run({t.b.add(make_op<MatMul>(), {t.b.add(make_op<Softmax>(), {scores}), heads(parts[2])})},
              "FusedAttention") == 1);
  CHECK(t.steps == 1);
}

TEST_CASE("a cache that is unstacked, lengthened and stacked again is copied once") {
  const int64_t axis = GENERATE(0, 1);
  const bool reads_one = GENERATE(false, true);
  Trial t;
  Outlets layers, outputs;
  for (const Outlet layer : t.b.add_all(make_op<Unpack>(0, 3), {t.input({3, 2, 2, 5, 4})})) {
    Outlets halves = t.b.add_all(make_op<Unpack>(axis, 2), {layer});
    for (Outlet& half : halves) half = concat(t.b, {half, t.input({2, 1, 4})}, -2);
    if (reads_one && outputs.empty()) outputs.push_back(halves[1]);
    layers.push_back(t.b.add(make_op<Pack>(axis), halves));
  }
  outputs.push_back(t.b.add(make_op<Pack>(0), layers));
  CHECK(t.run(outputs, "FusedJoin") == outputs.size());
  CHECK(t.steps == outputs.size());
}

TEST_CASE("the moments of a group norm take one pass over the deviations") {
  const test::WorkersMustRun workers;
  const Ints axes = GENERATE(Ints{1, 2}, Ints{1, 2, 4}, Ints{0, 1, 2});
  const bool corrects = GENERATE(false, true);
  kernels::for_each_isa([&] {
    Trial t;
    const Outlet x = binary(t.b, Add, t.input({2, 23, 19, 3, 7}), t.b.constant(Type::F32, 10));
    const auto mean = [&](Outlet of) { return reduce(t.b, ReduceFn::Mean, of, axes, true); };
    const Outlet centres = binary(t.b, Mul, mean(x), t.b.constant(Type::F32, 0.9));
    if (!corrects) {
      CHECK(t.run({mean(binary(t.b, SquaredDifference, x, centres))}, "FusedDeviations") == 1);
      return;
    }
    const Outlet deviations = binary(t.b, Sub, x, centres);
    CHECK(t.run({mean(unary(t.b, UnaryFn::Square, deviations)), mean(deviations)}, "FusedDeviations") == 1);
  });
}

TEST_CASE("gated convolutions are one op, unless their windows differ") {
  const test::WorkersMustRun workers;
  std::mt19937 dice(2);
  for (int trial = 0; trial < 24; ++trial) {
    const int64_t taps = 2 + trial % 3, inputs = 5 + dice() % 20, outputs = 1 + dice() % 70;
    const int64_t frames = 150 + dice() % 200, dilation = 1 + dice() % 5;
    const bool differ = trial % 8 == 7;
    CAPTURE(trial, taps, inputs, outputs, frames, dilation);
    kernels::for_each_isa([&] {
      Trial t;
      const Outlet x = t.input({2, frames, inputs});
      if (trial % 4 == 1) t.values[0].mutable_values<float>()[40] = NAN;
      if (trial % 4 == 2) t.values[0].mutable_values<float>()[99] = INFINITY;
      const auto half = [&](UnaryFn fn, uint64_t seed) {
        Window window = Window::plain(1);
        window.dilations = {dilation};
        (differ && seed == 2 ? window.after : window.before) = {(taps - 1) * dilation};
        const Outlet weights = t.b.constant(test::random_tensor({taps, inputs, outputs}, seed));
        const Outlet sum = t.b.add(make_op<Conv>(window, false), {x, weights});
        const Outlet scaled = binary(t.b, Mul, sum, t.b.constant(test::random_tensor({outputs}, seed + 2)));
        return unary(t.b, fn, binary(t.b, Add, scaled, t.b.constant(test::random_tensor({outputs}, seed + 4))));
      };
      const Outlet first = half(trial % 2 ? UnaryFn::Tanh : UnaryFn::Sigmoid, 1);
      const Outlet second = half(trial % 2 ? UnaryFn::Sigmoid : UnaryFn::Tanh, 2);
      CHECK(t.run({binary(t.b, Mul, first, second)}, "FusedGatedConv") == (differ ? 0 : 1));
    });
  }
}

}  // namespace
}  // namespace tract
