#include <algorithm>

#include "core/ops/array/pad.h"
#include "core/ops/array/repeat.h"
#include "core/ops/array/slice.h"
#include "tf/keras/layers/parts.h"
#include "tf/keras/layers/registry.h"

namespace tract::keras {
namespace {

Outlet reshape_samples(LayerCall& call, Outlet x, const Ints& shape) {
  const Outlet batch = sizes_of(call, x, 0, 1);
  return reshape_to(call, x, shape.empty() ? Outlets{batch} : Outlets{batch, call.ints(shape)});
}

Outlet flatten(LayerCall& call, Outlet x) {
  if (call.is_channels_first() && call.rank(x) > 1) x = move_axis(call, x, 1, -1);
  // Not -1, which an empty batch would leave open.
  const Outlet size = ops::reduce(call, ops::ReduceFn::Prod, sizes_of(call, x, 1), {0}, true);
  return reshape_to(call, x, {sizes_of(call, x, 0, 1), size});
}

Outlet permute(LayerCall& call, Outlet x) {
  Ints order = call.option("dims").ints();
  order.insert(order.begin(), 0);
  return ops::transpose(call, x, order);
}

Outlet repeat_vector(LayerCall& call, Outlet x) {
  return call.add(make_op<ops::Tile>(), {ops::expand_dims(call, x, 1), call.ints({1, call.option("n").integer(), 1})});
}

// Before and after each axis of a channels-last tensor, from a number, one for each spatial axis, or pairs.
Ints margins_option(LayerCall& call, std::string_view key) {
  const Config value = call.option(key);
  const size_t rank = call.spatial_rank();
  std::vector<Config> axes = value.items();
  if (!value.is_list() || (rank == 1 && axes.size() == 2)) axes.assign(rank, value);
  Ints margins = {0, 0};
  for (const Config& axis : axes) {
    const Ints sides = axis.is_list() ? axis.ints() : Ints(2, axis.integer());
    margins.insert(margins.end(), sides.begin(), sides.end());
  }
  margins.insert(margins.end(), {0, 0});
  if (margins.size() != 2 * (rank + 2) || std::ranges::min(margins) < 0 || std::ranges::max(margins) > INT32_MAX)
    fail("its {} {} is not valid", key, value.describe());
  return margins;
}

Outlet zero_padding(LayerCall& call, Outlet x) {
  const Ints margins = margins_option(call, "padding");
  const Outlet paddings = call.constant(Tensor::from_ints(Type::I32, {std::ssize(margins) / 2, 2}, margins));
  return channels_back(call, call.add(make_op<ops::Pad>(), {channels_last(call, x), paddings}));
}

Outlet cropping(LayerCall& call, Outlet x) {
  const Ints margins = margins_option(call, "cropping");
  ops::StridedSlice::Masks whole;
  Ints begin, end;
  for (size_t axis = 0; 2 * axis < margins.size(); ++axis) {
    whole.begin |= int64_t{begin.emplace_back(margins[2 * axis]) == 0} << axis;
    whole.end |= int64_t{end.emplace_back(-margins[2 * axis + 1]) == 0} << axis;
  }
  return channels_back(
      call, call.add(make_op<ops::StridedSlice>(whole),
                     {channels_last(call, x), call.ints(begin), call.ints(end), call.ints(Ints(end.size(), 1))}));
}

Outlet upsampling(LayerCall& call, Outlet given) {
  const Ints factors = call.per_axis("size", 2);
  Outlet x = channels_last(call, ops::ensure_rank(call, given, int(factors.size()) + 2));
  if (factors.size() == 2) {
    const Outlet size = call.math()(ops::BinaryFn::Mul, sizes_of(call, x, 1, 3), call.ints(factors));
    return channels_back(call,
                         call.autocast(resize_images(call, x, size, call.option("interpolation").text("nearest"))));
  }
  for (size_t axis = 0; axis < factors.size(); ++axis) x = repeat_along(call, x, int64_t(axis) + 1, factors[axis]);
  return channels_back(call, x);
}

}  // namespace

void register_reshaping(Registry& r) {
  r.add("Reshape", Masks::Dropped,
        [](LayerCall& call, Outlet x) { return reshape_samples(call, x, call.option("target_shape").ints()); });
  r.add("Flatten", Masks::Dropped, flatten);
  r.add("Permute", Masks::Dropped, permute);
  r.add("RepeatVector", Masks::Dropped, repeat_vector);
  r.add("ZeroPadding{}D", Masks::Dropped, zero_padding);
  r.add("Cropping{}D", Masks::Dropped, cropping);
  r.add("UpSampling{}D", Masks::Dropped, upsampling);
}

}  // namespace tract::keras
