#include "core/ops/layers.h"

#include <algorithm>
#include <numeric>

#include "core/ops/array/gather.h"
#include "core/ops/array/repeat.h"
#include "core/ops/array/shape.h"
#include "core/ops/array/view.h"
#include "core/ops/build.h"

namespace tract::ops {
namespace {

// The batch axis, and then the other axes, rotated so that `first` leads them.
Ints rotated_axes(size_t spatial_rank, size_t first) {
  Ints order(spatial_rank + 2);
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + 1, order.begin() + ptrdiff_t(first), order.end());
  return order;
}

}  // namespace

Outlet to_channels_last(Builder& b, Outlet x, size_t spatial_rank) {
  return transpose(b, x, rotated_axes(spatial_rank, 2));
}

Outlet to_channels_first(Builder& b, Outlet x, size_t spatial_rank) {
  return transpose(b, x, rotated_axes(spatial_rank, spatial_rank + 1));
}

Outlet sizes_to_channels_last(Builder& b, Outlet sizes, size_t spatial_rank) {
  return b.add(make_op<Gather>(), {sizes, b.ints(rotated_axes(spatial_rank, 2)), b.constant(Type::I32, 0)});
}

Outlet along_second_axis(Builder& b, Outlet vector, Outlet x) {
  const Outlet rank = b.add(make_op<ShapeOf>(ShapeQuestion::Rank), {x});
  const Outlet trailing = binary(b, BinaryFn::Sub, rank, b.ints({2}));
  const Outlet ones = b.add(make_op<Fill>(), {trailing, b.constant(Type::I32, 1)});
  return b.add(make_op<Reshape>(), {vector, concat(b, {b.ints({-1}), ones}, 0)});
}

Outlet per_channel(Builder& b, BinaryFn fn, Outlet x, Outlet vector) {
  return b.add(make_op<Binary>(fn, Operands::Bias), {x, vector});
}

Outlet batch_norm(Builder& b, Outlet x, const BatchNorm& norm) {
  Outlet factor = unary(b, UnaryFn::Rsqrt, binary(b, BinaryFn::Add, norm.variance, norm.epsilon));
  const Outlet centred = per_channel(b, BinaryFn::Sub, x, norm.mean);
  if (norm.scale) factor = b.add(make_op<Binary>(BinaryFn::Mul, norm.scale_and_variance), {*norm.scale, factor});
  return per_channel(b, BinaryFn::Add, per_channel(b, BinaryFn::Mul, centred, factor), norm.offset);
}

}  // namespace tract::ops
