#include "core/graph/axis_map.h"

#include "core/graph/infer.h"
#include "core/ops/array/gather.h"
#include "core/ops/array/join.h"
#include "core/ops/array/layout.h"
#include "core/ops/array/reorder.h"
#include "core/ops/array/repeat.h"
#include "core/ops/array/select.h"
#include "core/ops/array/slice.h"
#include "core/ops/build.h"
#include "core/ops/math/matmul.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/normalise.h"
#include "test/support/catch.h"
#include "test/support/tensors.h"

using namespace tract;
using namespace tract::test;

namespace {

Tensor integers(Shape shape, const Ints& values) { return Tensor::from_ints(Type::I32, std::move(shape), values); }

Tensor last_slice(const Tensor& x, int axis) {
  Ints begin(x.rank()), size(x.rank(), -1);
  begin[axis] = x.dim(axis) - 1;
  return evaluate(ops::Slice(), {x, integers({x.rank()}, begin), integers({x.rank()}, size)})[0];
}

// Checks the maps of the first inputs, and that each axis which they keep can be sliced before the op or after it.
void check_maps(const Op& op, const Tensors& in, const std::vector<AxisMap>& want) {
  CAPTURE(op.name());
  const Tensors out = evaluate(op, in);
  Facts in_facts, out_facts;
  for (const Tensor& x : in) in_facts.push_back(Fact::constant(x));
  for (const Tensor& y : out) out_facts.push_back(Fact::like(y));
  for (size_t slot = 0; slot < want.size(); ++slot) CHECK(op.axis_map(slot, in_facts, out_facts) == want[slot]);
  for (int axis = 0; axis < out[0].rank(); ++axis) {
    Tensors sliced = in;
    for (size_t slot = 0; slot < want.size(); ++slot) {
      const auto from = std::ranges::find(want[slot], axis);
      if (from != want[slot].end()) sliced[slot] = last_slice(in[slot], int(from - want[slot].begin()));
    }
    if (sliced != in) CHECK(difference(evaluate(op, sliced)[0], last_slice(out[0], axis)) == "");
  }
}

}  // namespace

TEST_CASE("an op can be sliced along each axis that its map keeps") {
  const Tensor x = random_tensor({2, 3, 4}, 1), one = integers({}, {1});
  check_maps(ops::Binary(ops::BinaryFn::Add), {x, random_tensor({3, 1}, 2)}, {{0, 1, 2}, {1, 2}});
  check_maps(ops::Select(true), {Tensor::of<bool>({2}, {true, false}), x, random_tensor({2, 3, 4}, 2)},
             {{0}, {0, 1, 2}, {0, 1, 2}});
  check_maps(ops::Transpose(), {x, integers({3}, {1, 2, 0})}, {{2, 0, 1}});
  check_maps(ops::Concat(), {x, x, one}, {{0, kMixed, 2}, {0, kMixed, 2}});
  check_maps(ops::Pack(-2), {x, x}, {{0, 1, 3}, {0, 1, 3}});
  check_maps(ops::Unpack(1, 3), {x}, {{0, kMixed, 1}});
  check_maps(ops::Split(3), {x, one}, {{0, kMixed, 2}});
  check_maps(ops::Tile(), {x, integers({3}, {1, 2, 1})}, {{0, kMixed, 2}});
  check_maps(ops::Reverse(), {x, integers({1}, {-1})}, {{0, 1, kReversed}});
  check_maps(ops::Gather(), {x, integers({2, 2}, {0, 2, 1, 0}), one}, {{0, kIndexed, 3}, {1, 2}});
  check_maps(ops::Gather(1), {x, integers({2, 2}, {0, 2, 1, 3}), integers({}, {2})}, {{0, 1, kIndexed}, {0, 2}});
  check_maps(ops::Reduce(ops::ReduceFn::Max, false), {x, one}, {{0, kMixed, 1}});
  check_maps(ops::Reduce(ops::ReduceFn::Max, true), {x, one}, {{0, kMixed, 2}});
  check_maps(ops::ArgExtreme(true, Type::I32), {x, one}, {{0, kMixed, 1}});
  check_maps(ops::MatMul(), {x, random_tensor({4, 5}, 2)}, {{0, 1, kMixed}, {kMixed, 2}});
  check_maps(ops::MatMul(true, true), {x, random_tensor({2, 5, 3}, 2)}, {{0, kMixed, 1}, {0, 2, kMixed}});
  check_maps(ops::Softmax(), {x}, {{0, 1, kMixed}});
  check_maps(ops::Conv(ops::Window::plain(1)), {x, random_tensor({2, 4, 5}, 2)}, {{0, kMixed, kMixed}});
}
