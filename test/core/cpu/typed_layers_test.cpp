#include <cmath>

#include "core/cpu/ops/choose_kernel.h"
#include "core/ops/build.h"
#include "core/ops/math/matmul.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/normalise.h"
#include "core/ops/nn/pool.h"
#include "test/core/cpu/trial.h"

namespace tract {
namespace {

using namespace ops;

// Integers are large enough for their sums to wrap.
struct TypedTrial : test::Trial {
  explicit TypedTrial(Type type) : type(type) {
    tolerance = is_integer(type) ? Tolerance{0, 0} : type == Type::C64 ? Tolerance{1e-4, 0} : Tolerance{1e-12, 0};
  }

  Outlet operand(const Shape& shape) {
    const Outlet outlet = input(shape, type);
    const double size = type == Type::I32 ? 2e9 : type == Type::I64 ? 9e18 : 2;
    Shape parts = shape;
    if (is_complex(type)) parts.push_back(2);
    const Type part = type == Type::C64 ? Type::F32 : type == Type::C128 ? Type::F64 : type;
    values.back() = test::random_tensor(parts, values.size(), -size, size, part).reinterpreted(type, shape);
    return outlet;
  }

  Outlet with_kernel(const OpPtr& op, const Outlets& inputs) {
    const Outlet y = b.add(op, inputs);
    const PlanOptions options;
    CHECK(choose_kernel(*op, {graph.input_facts(y.node), graph.output_facts(y.node), *options.weights, options}));
    return y;
  }

  Type type;
};

std::vector<Window> windows_of_rank(size_t rank) {
  std::vector<Window> windows(3, Window::plain(rank));
  windows[1].same = true;
  windows[1].strides.back() = 2;
  windows[2].before.front() = windows[2].after.back() = 1;
  return windows;
}

Shape around(int64_t first, Ints middle, const Ints& last) {
  middle.insert(middle.end(), last.begin(), last.end());
  if (first > 0) middle.insert(middle.begin(), first);
  return middle;
}

TEST_CASE("products in other types than f32 give the plain answers") {
  const Type type = GENERATE(Type::F64, Type::I32, Type::I64, Type::C64, Type::C128);
  TypedTrial t(type);
  Outlets results;
  for (const bool turn_a : {false, !is_complex(type)}) {
    for (const bool turn_b : {false, true}) {
      const Outlet a = t.operand(turn_a ? Shape{2, 1, 9, 13} : Shape{2, 1, 13, 9});
      for (const Ints& batch : {Ints{}, Ints{3}}) {
        const Outlet b = t.operand(around(0, batch, turn_b ? Ints{37, 9} : Ints{9, 37}));
        results.push_back(t.with_kernel(make_op<MatMul>(turn_a, turn_b), {a, b}));
      }
    }
  }
  t.run(results);
}

TEST_CASE("windows in other types than f32 give the plain answers") {
  const Type type = GENERATE(Type::F64, Type::I32, Type::I64);
  const Ints sizes = GENERATE(Ints{400}, Ints{6, 7}, Ints{4, 3, 5});
  const int64_t channels = sizes.size() == 2 ? 19 : 3;
  const Ints kernel = sizes.size() == 2 ? Ints{2, 3} : Ints(sizes.size(), 2);
  TypedTrial t(type);
  const Shape shape = around(2, sizes, {channels});
  const Outlet x = t.operand(shape), filter = t.operand(around(0, kernel, {channels, 5})),
               by_channel = t.operand(around(0, kernel, {channels, 1}));
  if (type == Type::F64) t.values[0].mutable_values<double>()[7] = NAN;
  Outlets results;
  for (Window window : windows_of_rank(sizes.size())) {
    results.push_back(t.with_kernel(make_op<Pool>(PoolFn::Max, kernel, window), {x}));
    if (type == Type::F64) results.push_back(t.with_kernel(make_op<Pool>(PoolFn::Average, kernel, window), {x}));
    window.dilations.front() = 2;
    const Outlet y = t.with_kernel(make_op<Conv>(window), {x, filter});
    results.push_back(y);
    results.push_back(t.with_kernel(make_op<ConvTranspose>(window), {t.b.ints(shape), filter, y}));
    results.push_back(t.with_kernel(make_op<Conv>(window, true), {x, by_channel}));
  }
  t.run(results);
}

TEST_CASE("arithmetic on bytes wraps, and their maxima are the plain ones") {
  TypedTrial t(Type::U8);
  const Outlet x = t.input({1, 5, 7, 70}, Type::U8), y = t.input({70}, Type::U8);
  for (Tensor& value : t.values) value = test::random_tensor(value.shape(), value.size(), 0, 256, Type::U8);
  Outlets results = {t.with_kernel(make_op<Pool>(PoolFn::Max, Ints{2, 3}, windows_of_rank(2)[1]), {x})};
  for (const BinaryFn fn : {BinaryFn::Add, BinaryFn::Sub, BinaryFn::Mul, BinaryFn::Minimum, BinaryFn::Less})
    results.push_back(t.with_kernel(make_op<Binary>(fn), {x, y}));
  for (const ReduceFn fn : {ReduceFn::Sum, ReduceFn::Max}) {
    for (const Ints& axes : {Ints{1}, Ints{1, 2, 3}}) results.push_back(reduce(t.b, fn, x, axes, false));
  }
  t.run(results);
}

TEST_CASE("complex arithmetic gives the plain answers, also at zeros, infinities and the ends of f32") {
  TypedTrial t(Type::C64);
  t.tolerance = {0, 1e-6};
  const Outlet x = t.operand({3, 200}), y = t.operand({200});
  const std::vector<float> hard = {0, 0, INFINITY, 1, 3e38F, 3e38F, 1e-30F, -1e-30F, NAN, 2};
  std::ranges::copy(hard, reinterpret_cast<float*>(t.values[1].mutable_data()));
  Outlets results;
  for (const BinaryFn fn : {BinaryFn::Add, BinaryFn::Sub, BinaryFn::Mul, BinaryFn::Div})
    results.push_back(t.with_kernel(make_op<Binary>(fn), {x, y}));
  t.run(results);
}

TEST_CASE("softmax in f64 keeps its digits") {
  TypedTrial t(Type::F64);
  const Outlet x = t.operand({4, 77});
  const std::span<double> values = t.values[0].mutable_values<double>();
  values[3] = -INFINITY;
  values[80] = 700;
  values[160] = NAN;
  t.run({t.with_kernel(make_op<Softmax>(false), {x}), t.with_kernel(make_op<Softmax>(true), {x})});
}

TEST_CASE("integer division is exact at the ends of its range") {
  const Type type = GENERATE(Type::I32, Type::I64);
  const int64_t most = type == Type::I32 ? INT32_MAX : INT64_MAX;
  const Ints edges = {-most - 1, -most, -most / 3, -7, -2, 1, 2, 3, 7, most / 2, most - 1, most};
  const auto count = int64_t(edges.size());
  TypedTrial t(type);
  const Outlet x = t.input({count, 1}, type), y = t.input({count}, type);
  for (Tensor& value : t.values) value.assign(edges);
  t.run({binary(t.b, BinaryFn::FloorDiv, x, y), binary(t.b, BinaryFn::FloorMod, x, y)});
}

}  // namespace
}  // namespace tract
