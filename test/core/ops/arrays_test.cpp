// The ops that move elements, plainly and through their kernels, against xtensor.
#include <algorithm>
#include <numeric>
#include <random>
#include <xtensor/xarray.hpp>
#include <xtensor/xmanipulation.hpp>
#include <xtensor/xstrided_view.hpp>

#include "core/graph/leaves.h"
#include "core/ops/array/layout.h"
#include "core/ops/array/pad.h"
#include "core/ops/array/slice.h"
#include "core/ops/build.h"
#include "core/runtime/runner.h"
#include "core/tensor/xtensor.h"
#include "test/support/catch.h"
#include "test/support/tensors.h"

using namespace tract;
using namespace tract::test;

namespace {

using Array = xt::xarray<int64_t>;

int64_t between(std::mt19937& random, int64_t low, int64_t high) { return low + int64_t(random() % (high - low + 1)); }

Array numbered(std::mt19937& random, int64_t rank) {
  std::vector<size_t> shape(rank);
  for (size_t& dim : shape) dim = between(random, 3, 6);
  Array array = Array::from_shape(shape);
  std::iota(array.begin(), array.end(), 1);
  return array;
}

void check_op(const OpPtr& op, const Array& x, const Tensors& settings, const Array& want) {
  Graph graph;
  GraphBuilder b(graph);
  Outlets inputs = {graph.add_input("x", Fact::like(tensor_of(x)))};
  for (const Tensor& setting : settings) inputs.push_back(b.constant(setting));
  graph.add_output("y", b.add(op, inputs));
  for (const bool plain : {true, false})
    REQUIRE(difference(run_once(graph, {tensor_of(x)}, {.plain = plain})[0], tensor_of(want)) == "");
}

}  // namespace

TEST_CASE("Transpose") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 40; ++trial) {
    const Array x = numbered(random, between(random, 1, 4));
    Ints order(x.dimension());
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random);
    check_op(make_op<ops::Transpose>(), x, {ints({int64_t(order.size())}, order)}, xt::transpose(x, order));
  }
}

TEST_CASE("StridedSlice with ranges, single indices and new axes") {
  std::mt19937 random(2);
  for (int trial = 0; trial < 200; ++trial) {
    const Array x = numbered(random, 3);
    ops::StridedSlice::Masks masks;
    Ints begin, end, steps;
    xt::xstrided_slice_vector subscript;
    for (int entry = 0; entry < 3; ++entry) {
      const int64_t kind = between(random, 0, 4), step = kind == 0 ? -between(random, 1, 2) : kind == 1 ? 2 : 1;
      begin.push_back(step > 0 ? between(random, 0, 1) : -1);
      end.push_back(step > 0 ? between(random, 0, 1) ? -1 : 9 : 0);
      steps.push_back(step);
      if (kind == 2) masks.shrink |= 1 << entry;
      if (kind == 3) masks.new_axis |= 1 << entry;
      if (kind == 2) subscript.emplace_back(begin.back());
      if (kind == 3) subscript.emplace_back(xt::newaxis());
      if (kind != 2 && kind != 3) subscript.emplace_back(xt::range(begin.back(), end.back(), step));
    }
    check_op(make_op<ops::StridedSlice>(masks), x, {ints({3}, begin), ints({3}, end), ints({3}, steps)},
             xt::strided_view(x, subscript));
  }
}

TEST_CASE("Pad in every mode") {
  std::mt19937 random(3);
  for (int trial = 0; trial < 60; ++trial) {
    const auto mode = ops::PadMode(trial % 3);
    const Array x = numbered(random, between(random, 1, 3));
    Array want = x;
    Ints margins;
    for (size_t axis = 0; axis < x.dimension(); ++axis) {
      const int64_t before = margins.emplace_back(between(random, 1, 2)),
                    after = margins.emplace_back(between(random, 1, 2));
      const int64_t skipped = mode == ops::PadMode::Reflect, last = int64_t(x.shape(axis)) - skipped;
      const auto mirrored = [&](int64_t from, int64_t to) -> Array {
        xt::xstrided_slice_vector subscript(x.dimension(), xt::all());
        subscript[axis] = xt::range(from, to);
        return xt::flip(Array(xt::strided_view(want, subscript)), axis) * int64_t(mode != ops::PadMode::Constant);
      };
      want = Array(
          xt::concatenate(xt::xtuple(mirrored(skipped, skipped + before), want, mirrored(last - after, last)), axis));
    }
    check_op(make_op<ops::Pad>(mode), x, {ints({int64_t(x.dimension()), 2}, margins)}, want);
  }
}
