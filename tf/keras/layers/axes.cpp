#include <numeric>

#include "core/ops/array/repeat.h"
#include "core/ops/array/view.h"
#include "core/ops/layers.h"
#include "tf/keras/layers/parts.h"

namespace tract::keras {

Ints axes_in_order(int rank) {
  Ints order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Outlet channels_last(LayerCall& call, Outlet x) {
  return call.is_channels_first() ? ops::to_channels_last(call, x, call.spatial_rank()) : x;
}

Outlet channels_back(LayerCall& call, Outlet x) {
  return call.is_channels_first() ? ops::to_channels_first(call, x, call.spatial_rank()) : x;
}

Outlet sizes_of(Builder& b, Outlet x, int64_t begin, int64_t end) {
  return ops::slice(b, ops::shape_of(b, x), 0, begin, end);
}

Outlet reshape_to(Builder& b, Outlet x, const Outlets& sizes) {
  return b.add(make_op<ops::Reshape>(), {x, sizes.size() == 1 ? sizes[0] : ops::concat(b, sizes, 0)});
}

Outlet move_axis(LayerCall& call, Outlet x, int64_t from, int64_t to) {
  if (from == to) return x;
  const int rank = call.rank(x), source = resolve_axis(from, rank), target = resolve_axis(to, rank);
  if (source == target) return x;
  Ints order = axes_in_order(rank);
  order.erase(order.begin() + source);
  order.insert(order.begin() + target, source);
  return ops::transpose(call, x, order);
}

Outlet swap_axes(LayerCall& call, Outlet x, int64_t first, int64_t second) {
  Ints order = axes_in_order(call.rank(x));
  std::swap(order[resolve_axis(first, order.size())], order[resolve_axis(second, order.size())]);
  return ops::transpose(call, x, order);
}

Outlet squeeze(Builder& b, Outlet x, Ints axes) { return b.add(make_op<ops::Squeeze>(std::move(axes)), {x}); }

Outlet repeat_along(LayerCall& call, Outlet x, int64_t axis, int64_t times) {
  if (times == 1) return x;
  const int rank = call.rank(x), own = resolve_axis(axis, rank);
  Ints copies(rank + 1, 1), factors(rank, 1);
  copies[own + 1] = factors[own] = times;
  const Outlet tiled = call.add(make_op<ops::Tile>(), {ops::expand_dims(call, x, own + 1), call.ints(copies)});
  return reshape_to(call, tiled, {ops::binary(call, ops::BinaryFn::Mul, ops::shape_of(call, x), call.ints(factors))});
}

Outlet count_up_to(Builder& b, Outlet end) {
  return b.add(make_op<ops::Range>(), {b.constant(Type::I32, 0), end, b.constant(Type::I32, 1)});
}

}  // namespace tract::keras
