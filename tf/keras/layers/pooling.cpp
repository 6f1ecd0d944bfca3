#include <numeric>

#include "core/ops/nn/pool.h"
#include "tf/keras/layers/parts.h"
#include "tf/keras/layers/registry.h"

namespace tract::keras {
namespace {

template <ops::PoolFn kFn>
Outlet pool(LayerCall& call, Outlet x) {
  const Ints size = call.per_axis("pool_size", 2);
  ops::Window window = window_of(call, size);
  if (!call.option("strides")) window.strides = size;
  return channels_back(call, call.add(make_op<ops::Pool>(kFn, size, window), {channels_last(call, x)}));
}

Outlet reduce_positions(LayerCall& call, ops::ReduceFn fn, Outlet x) {
  Ints axes(call.spatial_rank());
  std::iota(axes.begin(), axes.end(), 1);
  const bool keeps_dims = call.option("keepdims").flag();
  const Outlet ranked = ops::ensure_rank(call, x, int(axes.size()) + 2);
  const Outlet y = ops::reduce(call, fn, channels_last(call, ranked), axes, keeps_dims);
  return keeps_dims ? channels_back(call, y) : y;
}

Values global_average(LayerCall& call) {
  const auto [given, mask] = call.only_input();
  const Outlet x = call.autocast(given);
  if (!mask || call.spatial_rank() > 1) return {{reduce_positions(call, ops::ReduceFn::Mean, x)}};
  const Math m = call.math();
  const Outlet kept = ops::expand_dims(call, *mask, call.is_channels_first() ? 1 : 2);
  const Outlet weights = ops::cast(call, kept, call.type);
  const Outlet terms = call.generation >= 3 ? m.select(kept, x, 0.) : m(ops::BinaryFn::Mul, x, weights);
  const Outlet sum = reduce_positions(call, ops::ReduceFn::Sum, terms);
  return {{m(ops::BinaryFn::Div, sum, reduce_positions(call, ops::ReduceFn::Sum, weights))}};
}

}  // namespace

void register_pooling(Registry& r) {
  r.add("MaxPooling{}D", Masks::Dropped, pool<ops::PoolFn::Max>);
  r.add("AveragePooling{}D", Masks::Dropped, pool<ops::PoolFn::Average>);
  r.add("GlobalAveragePooling{}D", global_average);
  r.add("GlobalMaxPooling{}D", Masks::Dropped,
        [](LayerCall& call, Outlet x) { return reduce_positions(call, ops::ReduceFn::Max, x); });
}

}  // namespace tract::keras
