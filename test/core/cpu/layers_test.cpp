#include "core/cpu/lowering/lowering.h"

#include <cmath>

#include "core/kernels/isa.h"
#include "core/model/stages.h"
#include "core/ops/build.h"
#include "core/ops/math/matmul.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/pool.h"
#include "core/runtime/runner.h"
#include "test/support/catch.h"
#include "test/support/tensors.h"
#include "test/support/workers.h"

namespace tract {
namespace {

using ops::BinaryFn;
using ops::UnaryFn;

ops::Window same_window(int64_t stride) {
  ops::Window window = ops::Window::plain(2);
  window.strides = {stride, stride};
  window.same = true;
  return window;
}

// A small network with seeded inputs and weights.
class Net {
 public:
  Outlet input(const Shape& shape, Type type = Type::F32) {
    values_.push_back(test::random_tensor(shape, ++seed_, -1, 1, type));
    return graph_.add_input("x" + std::to_string(seed_), Fact::like(values_.back()));
  }
  Outlet weights(const Shape& shape, double size = 0.3) {
    return b.constant(test::random_tensor(shape, ++seed_, -size, size));
  }
  int64_t channels(Outlet x) const { return *b.fact(x).dim(-1).integer(); }

  Outlet conv(Outlet x, int64_t kernel, int64_t outputs, int64_t stride = 1) {
    return b.add(make_op<ops::Conv>(same_window(stride)), {x, weights({kernel, kernel, channels(x), outputs})});
  }
  Outlet depthwise(Outlet x) {
    return b.add(make_op<ops::Conv>(same_window(1), true), {x, weights({3, 3, channels(x), 1})});
  }
  Outlet average(Outlet x, int64_t stride) {
    return b.add(make_op<ops::Pool>(ops::PoolFn::Average, Ints{3, 3}, same_window(stride)), {x});
  }
  Outlet unary(UnaryFn fn, Outlet x) { return ops::unary(b, fn, x); }
  Outlet binary(BinaryFn fn, Outlet x, Outlet y) { return ops::binary(b, fn, x, y); }
  Outlet per_channel(BinaryFn fn, Outlet x) { return binary(fn, x, weights({channels(x)}, 2)); }
  Outlet norm_relu(Outlet x) { return unary(UnaryFn::Relu, per_channel(BinaryFn::Add, per_channel(BinaryFn::Mul, x))); }

  /// Checks the outputs against plain evaluation, also with a NaN and an infinity in the first input, and gives
  /// the ops that do work.
  std::string lowered(const Outlets& outputs, const Tolerance& tolerance = {}) {
    for (const Outlet output : outputs) graph_.add_output("y" + std::to_string(++seed_), output);
    Facts facts;
    for (const Tensor& value : values_) facts.push_back(Fact::like(value));
    plan_ = std::make_shared<const Plan>(graph_, facts, PlanOptions{.codegen = codegen_passes_for_layers()});
    Session session(2);
    State state(plan_, session);
    for (int round = 0; round < 2; ++round) {
      const Tensors want = run_once(graph_, values_, {.plain = true});
      const Tensors& got = state.run(values_);
      for (size_t i = 0; i < want.size(); ++i) CHECK(test::difference(got[i], want[i], tolerance) == "");
      std::vector<double> first = values_[0].doubles();
      first.front() = NAN;
      first.back() = INFINITY;
      values_[0].assign(first);
    }
    std::string names;
    for (NodeId id = 0; id < plan_->graph().size(); ++id) {
      const Node& node = plan_->graph().node(id);
      if (!node.inputs.empty() && !node.op->is_view()) names += (names.empty() ? "" : " ") + node.op->name();
    }
    return names;
  }

  int64_t multiply_adds() const {
    const Graph& graph = plan_->graph();
    int64_t total = 0;
    for (NodeId id = 0; id < graph.size(); ++id) {
      total += *graph.node(id).op->multiply_adds(graph.input_facts(id), graph.output_facts(id)).integer();
    }
    return total;
  }
  const Graph& graph() const { return plan_->graph(); }

 private:
  static std::vector<Pass> codegen_passes_for_layers() {
    return {flatten_volumes(), lower_layers(), reorder_layers(), join_layers(), concatenate_in_place()};
  }

  Graph graph_;
  Tensors values_;
  uint64_t seed_ = 0;
  std::shared_ptr<const Plan> plan_;

 public:
  GraphBuilder b{graph_};
};

}  // namespace

TEST_CASE("a convolution takes in its weights, batch norm and activation") {
  const test::WorkersMustRun workers;
  Net net;
  CHECK(net.lowered({net.norm_relu(net.conv(net.input({2, 9, 8, 11}), 3, 19))}) == "FusedConv");
  CHECK(net.graph().size() == 2);
}

TEST_CASE("constants fold from either side, before and after an activation") {
  Net net;
  Outlet y = net.per_channel(BinaryFn::Sub, net.conv(net.input({1, 4, 4, 3}), 1, 5));
  y = net.per_channel(BinaryFn::Div, net.binary(BinaryFn::Sub, net.weights({5}), y));
  y = net.binary(BinaryFn::Minimum, net.unary(UnaryFn::Relu6, y), net.b.constant(Type::F32, 0.5));
  y = net.binary(BinaryFn::Sub, net.b.constant(Type::F32, 2), net.per_channel(BinaryFn::Mul, y));
  CHECK(net.lowered({y}) == "FusedConv");
}

TEST_CASE("a layer leaves what it may not take") {
  Net net;
  const Outlet y = net.conv(net.input({1, 5, 5, 3}), 1, 5);
  SECTION("a result that is also fetched") { CHECK(net.lowered({net.unary(UnaryFn::Relu, y), y}) == "FusedConv Relu"); }
  SECTION("a constant along another axis") {
    CHECK(net.lowered({net.binary(BinaryFn::Add, y, net.weights({5, 1}))}) == "FusedConv Add");
  }
  SECTION("an operand that widens the result") {
    CHECK(net.lowered({net.binary(BinaryFn::Add, y, net.input({2, 5, 5, 5}))}) == "FusedConv Add");
  }
  SECTION("a vector along what are no longer the channels") {
    CHECK(net.lowered({net.per_channel(BinaryFn::Add, ops::reshape(net.b, y, {5, 25}))}) == "FusedConv Add");
  }
}

TEST_CASE("a product takes in a residual through a reshape") {
  Net net;
  const Outlet x = net.input({6, 7});
  const Outlet y =
      ops::reshape(net.b, net.b.add(make_op<ops::MatMul>(false, true), {x, net.weights({9, 7})}), {2, 3, 9});
  CHECK(net.lowered({net.unary(UnaryFn::Tanh, net.binary(BinaryFn::Sub, net.input({2, 3, 9}), y))}) == "FusedMatMul");
}

TEST_CASE("a gate is fused whichever side comes first") {
  Net net;
  const Outlet x = net.input({1, 1, 30, 8});
  Outlet first = net.unary(UnaryFn::Tanh, net.conv(x, 1, 16)), second = net.unary(UnaryFn::Sigmoid, net.conv(x, 1, 16));
  if (GENERATE(false, true)) std::swap(first, second);
  CHECK(net.lowered({net.binary(BinaryFn::Mul, first, second)}) == "FusedConv FusedConv");
}

TEST_CASE("squeeze-and-excite factors go into a pointwise convolution only") {
  Net net;
  const Outlet x = net.input({2, 4, 4, 10});
  const Outlet scaled = net.binary(BinaryFn::Mul, x, net.input({2, 1, 1, 10}));
  SECTION("1x1") { CHECK(net.lowered({net.conv(scaled, 1, 6)}) == "FusedConv"); }
  SECTION("3x3") { CHECK(net.lowered({net.conv(scaled, 3, 6)}) == "Mul FusedConv"); }
}

TEST_CASE("strides move up through a residual block, unless its whole result is read") {
  Net net;
  const Outlet x = net.input({1, 9, 9, 4});
  const Outlet block = net.binary(BinaryFn::Add, net.conv(net.norm_relu(net.conv(x, 3, 2)), 1, 4), x);
  const Outlet y = net.binary(BinaryFn::Add, net.conv(block, 1, 3, 2), net.conv(block, 1, 3, 2));
  const bool is_read = GENERATE(false, true);
  net.lowered(is_read ? Outlets{y, block} : Outlets{y});
  CHECK(net.multiply_adds() == (is_read ? 81 : 25) * (72 + 8) + 25 * 24);
}

TEST_CASE("an average pool follows a pointwise convolution, unless it shrinks the image") {
  Net net;
  const int64_t stride = GENERATE(1, 2);
  const Outlet y = net.norm_relu(net.conv(net.average(net.input({1, 6, 6, 12}), stride), 1, 4));
  CHECK(net.lowered({y}) == (stride == 1 ? "FusedConv FusedAvgPool" : "FusedAvgPool FusedConv"));
}

TEST_CASE("an average pool that shrinks the image goes first, unless an activation is in the way") {
  Net net;
  const bool activates = GENERATE(false, true);
  const Outlet mixed = net.per_channel(BinaryFn::Add, net.conv(net.input({1, 7, 6, 12}), 1, 4));
  const Outlet y = net.norm_relu(net.average(activates ? net.unary(UnaryFn::Relu, mixed) : mixed, 2));
  CHECK(net.lowered({y}) == (activates ? "FusedConv FusedAvgPool" : "FusedAvgPool FusedConv"));
}

TEST_CASE("a bottleneck is joined only if its images overflow the cache") {
  const test::WorkersMustRun workers;
  Net net;
  const int64_t height = GENERATE(int64_t(8), int64_t(kernels::cache_sizes().l2) / 4 / 32 / 32);
  const Outlet x = net.input({1, height, 32, 2});
  const Outlet y = net.conv(net.norm_relu(net.depthwise(net.norm_relu(net.conv(x, 1, 32)))), 1, 2);
  CHECK(net.lowered({net.binary(BinaryFn::Add, y, x)}) ==
        (height == 8 ? "FusedConv FusedDepthwiseConv FusedConv" : "FusedBottleneck"));
}

TEST_CASE("layers write into a concatenation along the channels") {
  const test::WorkersMustRun workers;
  Net net;
  const Outlet x = net.input({2, 5, 5, 17});
  const Outlet first = net.norm_relu(net.conv(x, 3, 17)), second = net.binary(BinaryFn::Add, net.conv(x, 1, 17), x);
  SECTION("nested, with a part that is copied") {
    const Outlet y = ops::concat(net.b, {first, ops::concat(net.b, {x, second}, 3)}, -1);
    CHECK(net.lowered({y}) == "FusedConv FusedCopy FusedConv");
  }
  SECTION("not along another axis") {
    CHECK(net.lowered({ops::concat(net.b, {first, second}, 2)}) == "FusedConv FusedConv Concat");
  }
}

TEST_CASE("fused layers that differ only in their weights are not merged") {
  Net net;
  const Outlet x = net.input({1, 4, 4, 3});
  net.lowered({net.conv(x, 1, 5), net.conv(x, 1, 5)});
  Graph again = net.graph();
  run_passes(again, full_pipeline().declutter);
  CHECK(again.size() == 3);
}

TEST_CASE("3-D windows run as 2-D ones") {
  Net net;
  ops::Window window = ops::Window::plain(3);
  window.same = GENERATE(false, true);
  window.strides = {2, 1, 2};
  const Outlet x = net.input({2, 7, 5, 6, 3});
  SECTION("a convolution") {
    const Outlet y = net.norm_relu(net.b.add(make_op<ops::Conv>(window), {x, net.weights({3, 2, 3, 3, 4})}));
    CHECK(net.lowered({y}).ends_with("Concat FusedConv"));
  }
  SECTION("a pool") {
    CHECK(net.lowered({net.b.add(make_op<ops::Pool>(ops::PoolFn::Average, Ints{3, 2, 3}, window), {x})}) ==
          "FusedAvgPool FusedAvgPool");
  }
}

TEST_CASE("computed weights take the kernels too") {
  Net net;
  const Outlet x = net.input({2, 6, 5, 3});
  const Outlet filtered = net.b.add(make_op<ops::Conv>(same_window(2)), {x, net.input({3, 3, 3, 4})});
  CHECK(net.lowered({net.b.add(make_op<ops::MatMul>(true), {filtered, net.input({3, 3, 7})})}) == "Conv MatMul");
}

TEST_CASE("half precision is converted around the kernel") {
  Net net;
  const Outlet x = net.input({3, 8}, Type::F16);
  const Outlet y =
      net.b.add(make_op<ops::MatMul>(), {x, net.b.constant(test::random_tensor({8, 5}, 1, -1, 1, Type::F16))});
  CHECK(net.lowered({y}) == "Cast FusedMatMul Cast");
}

}  // namespace tract
