#pragma once

#include "core/graph/graph.h"
#include "core/ops/math/binary.h"
#include "core/ops/math/reduce.h"
#include "core/ops/math/unary.h"

// Short ways to add everyday ops, for importers, rewrites and tests.
namespace tract::ops {

Outlet unary(Builder& b, UnaryFn fn, Outlet x);
Outlet binary(Builder& b, BinaryFn fn, Outlet x, Outlet y);
Outlet cast(Builder& b, Outlet x, Type to);
Outlet reduce(Builder& b, ReduceFn fn, Outlet x, const Ints& axes, bool keep_dims);
Outlet transpose(Builder& b, Outlet x, const Ints& order);
Outlet concat(Builder& b, Outlets parts, int64_t axis);
Outlet expand_dims(Builder& b, Outlet x, int64_t axis);
/// Frames `begin` to `end` of one axis. A negative axis or bound counts from the end.
Outlet slice(Builder& b, Outlet x, int axis, const Dim& begin, const Dim& end);
Outlet ensure_rank(Builder& b, Outlet x, int rank);
/// As a vector of i32.
Outlet shape_of(Builder& b, Outlet x);
/// As an i32 scalar.
Outlet size_along(Builder& b, Outlet x, int axis);

/// A Const, or a SymbolicConst if an element is symbolic. All must be known.
Outlet dims_constant(Builder& b, const Dims& elements, Shape shape, Type type = Type::I32);
/// Every dim must be known, or -1.
Outlet reshape(Builder& b, Outlet x, const Dims& shape);

}  // namespace tract::ops
