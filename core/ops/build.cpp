#include "core/ops/build.h"

#include "core/graph/leaves.h"
#include "core/ops/array/gather.h"
#include "core/ops/array/join.h"
#include "core/ops/array/layout.h"
#include "core/ops/array/shape.h"
#include "core/ops/array/slice.h"
#include "core/ops/array/view.h"

namespace tract::ops {

Outlet unary(Builder& b, UnaryFn fn, Outlet x) { return b.add(make_op<Unary>(fn), {x}); }

Outlet binary(Builder& b, BinaryFn fn, Outlet x, Outlet y) { return b.add(make_op<Binary>(fn), {x, y}); }

Outlet cast(Builder& b, Outlet x, Type to) { return b.fact(x).type == to ? x : b.add(make_op<Cast>(to), {x}); }

Outlet reduce(Builder& b, ReduceFn fn, Outlet x, const Ints& axes, bool keep_dims) {
  return b.add(make_op<Reduce>(fn, keep_dims), {x, b.ints(axes)});
}

Outlet transpose(Builder& b, Outlet x, const Ints& order) { return b.add(make_op<Transpose>(), {x, b.ints(order)}); }

Outlet concat(Builder& b, Outlets parts, int64_t axis) {
  parts.push_back(b.constant(Type::I32, double(axis)));
  return b.add(make_op<Concat>(), std::move(parts));
}

Outlet expand_dims(Builder& b, Outlet x, int64_t axis) {
  return b.add(make_op<ExpandDims>(), {x, b.constant(Type::I32, double(axis))});
}

Outlet slice(Builder& b, Outlet x, int axis, const Dim& begin, const Dim& end) {
  // Behind an ellipsis, the entries count from the last axis.
  const int count = axis < 0 ? 1 - axis : axis + 1, entry = axis < 0 ? 1 : axis;
  const int64_t ellipsis = axis < 0, others = ((int64_t{1} << count) - 1) & ~(int64_t{1} << entry) & ~ellipsis;
  const auto bounds = [&](const Dim& bound) {
    Dims dims(count, 0);
    dims[entry] = bound;
    return dims_constant(b, dims, {count});
  };
  return b.add(make_op<StridedSlice>(StridedSlice::Masks{others, others, ellipsis}),
               {x, bounds(begin), bounds(end), b.ints(Ints(count, 1))});
}

Outlet ensure_rank(Builder& b, Outlet x, int rank) { return b.add(make_op<Ensure>(Fact({}, Dims(rank))), {x}); }

Outlet shape_of(Builder& b, Outlet x) { return b.add(make_op<ShapeOf>(), {x}); }

Outlet size_along(Builder& b, Outlet x, int axis) {
  const Outlet shape = shape_of(b, x);
  return b.add(make_op<Gather>(), {shape, b.constant(Type::I32, axis), b.constant(Type::I32, 0)});
}

Outlet dims_constant(Builder& b, const Dims& elements, Shape shape, Type type) {
  return b.add(SymbolicConst(type, std::move(shape), elements).bind({}), {});
}

Outlet reshape(Builder& b, Outlet x, const Dims& shape) {
  return b.add(make_op<Reshape>(), {x, dims_constant(b, shape, {int64_t(shape.size())})});
}

}  // namespace tract::ops
