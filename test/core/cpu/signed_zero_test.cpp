// 1 / x, atan2 and a saved file all tell -0 from 0, so the fast paths give the zero that plain evaluation does.

#include <array>
#include <cmath>

#include "core/cpu/lowering/lowering.h"
#include "core/ops/build.h"
#include "core/ops/math/plain_functions.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/pool.h"
#include "core/runtime/runner.h"
#include "test/core/cpu/trial.h"
#include "test/core/kernels/each_isa.h"

namespace tract {
namespace {

/// x and y hold every pair of some values from which zeros come. Each pair fills a vector, since one odd lane
/// sends some functions to their scalar form.
struct Pairs : test::Trial {
  static constexpr std::array kValues = {0.0, -0.0, 0.25, -0.25, 1.0, -1.0, 4.0, -4.0};
  static constexpr int64_t kCount = kValues.size(), kLanes = 16;

  explicit Pairs(Type type) : x(input({1, kCount, kCount, kLanes}, type)), y(input({1, kCount, kCount, kLanes}, type)) {
    std::vector<double> first, second;
    for (int64_t i = 0; i < kCount * kCount; ++i) {
      first.insert(first.end(), kLanes, kValues.at(i / kCount));
      second.insert(second.end(), kLanes, kValues.at(i % kCount));
    }
    values[0].assign(first);
    values[1].assign(second);
  }

  void check_zeros(Outlet result) {
    graph.add_output("y", result);
    const std::vector<double> want = run_once(graph, values, {.plain = true})[0].doubles();
    const std::vector<double> got = run_once(graph, values, {.codegen = passes})[0].doubles();
    std::string wrong;
    for (size_t i = 0; i < want.size(); i += kLanes) {
      if (want[i] == 0 && (got[i] != 0 || std::signbit(got[i]) != std::signbit(want[i])))
        wrong +=
            fmt::format("{} at ({}, {}) ", got[i], kValues.at(i / kLanes / kCount), kValues.at(i / kLanes % kCount));
    }
    INFO(graph.node(result).op->name() << " in " << name_of(values[0].type()));
    CHECK(wrong == "");
  }

  Outlet x, y;
};

TEST_CASE("functions of floats give zeros of the plain sign") {
  const Type type = GENERATE(Type::F32, Type::F64);
  kernels::for_each_isa([&] {
    for (const ops::UnaryFn fn : ops::kUnaryFns) {
      if (!ops::is_defined_for(row_of(fn), type)) continue;
      Pairs t(type);
      t.check_zeros(ops::unary(t.b, fn, t.x));
    }
    for (const ops::BinaryFn fn : ops::kBinaryFns) {
      if (!ops::is_defined_for(row_of(fn), type)) continue;
      Pairs t(type);
      t.check_zeros(ops::binary(t.b, fn, t.x, t.y));
    }
  });
}

TEST_CASE("pools and their epilogues give zeros of the plain sign") {
  const auto pool = GENERATE(ops::PoolFn::Max, ops::PoolFn::Average);
  const auto fn = GENERATE(ops::UnaryFn::Neg, ops::UnaryFn::Relu, ops::UnaryFn::Relu6, ops::UnaryFn::LeakyRelu);
  kernels::for_each_isa([&] {
    Pairs t(Type::F32);
    const Outlet products = ops::binary(t.b, ops::BinaryFn::Mul, t.x, t.y);
    t.check_zeros(
        ops::unary(t.b, fn, t.b.add(make_op<ops::Pool>(pool, Ints{2, 1}, ops::Window::plain(2)), {products})));
  });
}

}  // namespace
}  // namespace tract
