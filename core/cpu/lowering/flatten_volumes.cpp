// Windows over three spatial axes, as windows over two, for which there are kernels.

#include "core/cpu/lowering/lowering.h"
#include "core/ops/array/pad.h"
#include "core/ops/array/slice.h"
#include "core/ops/build.h"
#include "core/ops/copy.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/pool.h"

namespace tract {
namespace {

// The shape [batch, depth, height, width, channels] of the node's input, if it is a fixed f32 volume.
std::optional<Shape> volume_input(const Match& match) {
  const Fact &x = match.fact(match.input(0)), &y = match.fact(match.output());
  if (x.type != Type::F32 || x.rank() != 5 || !x.is_fixed() || !y.is_fixed()) return std::nullopt;
  return x.size() == 0 || y.size() == 0 ? std::nullopt : x.fixed_shape();
}

ops::Window axes_of(ops::Window window, int first, int end) {
  for (Ints* sizes : {&window.strides, &window.dilations, &window.before, &window.after}) {
    *sizes = Ints(sizes->begin() + first, sizes->begin() + end);
  }
  return window;
}

// conv3d(x) = conv2d of each output plane's input planes, side by side in the channels.
std::optional<Patch> flatten_convolution(Match& match) {
  const auto* conv = match.node.as<ops::Conv>();
  const std::optional<Shape> x = conv && !conv->depthwise ? volume_input(match) : std::nullopt;
  if (!x || !match.fact(match.input(1)).is_fixed()) return std::nullopt;
  const Shape filter = *match.fact(match.input(1)).fixed_shape(), y = *match.fact(match.output()).fixed_shape();
  const int64_t taps = filter[0], stride = conv->window.strides[0], dilation = conv->window.dilations[0];
  const auto [before, after] = conv->window.padding(0, (*x)[1], taps);
  // The planes are copied once for each tap, and their padding with them.
  constexpr int64_t kMaxTaps = 32, kMaxPadding = 256;
  if (filter[3] != x->back() || taps < 1 || taps > kMaxTaps || !before.is_at_most(kMaxPadding) ||
      !after.is_at_most(kMaxPadding)) {
    return match.decline("it has groups, or a very deep window");
  }

  Patch patch(match.graph);
  Outlet padded = match.input(0);
  if (before != 0 || after != 0) {
    padded = patch.add(make_op<ops::Pad>(),
                       {padded, ops::dims_constant(patch, {0, 0, before, after, 0, 0, 0, 0, 0, 0}, {5, 2})});
  }
  Outlets planes;
  for (int64_t first = 0; first < taps * dilation; first += dilation) {
    const Outlets inputs = {padded, patch.ints({0, first}), patch.ints({y[0], first + (y[1] - 1) * stride + 1}),
                            patch.ints({1, stride})};
    planes.push_back(patch.add(make_op<ops::StridedSlice>(ops::StridedSlice::Masks{}), inputs));
  }
  const Outlet images = ops::reshape(patch, taps == 1 ? planes[0] : ops::concat(patch, planes, -1),
                                     {y[0] * y[1], (*x)[2], (*x)[3], taps * filter[3]});
  const Ints order = {1, 2, 0, 3, 4};
  const Shape flat = {filter[1], filter[2], taps * filter[3], filter[4]};
  const Tensor& weights = match.fact(match.input(1)).value;
  const Outlet flat_filter = weights ? patch.constant(ops::transposed(weights, order).reshaped(flat))
                                     : ops::reshape(patch, ops::transpose(patch, match.input(1), order), to_dims(flat));
  const Outlet result = patch.add(make_op<ops::Conv>(axes_of(conv->window, 1, 3)), {images, flat_filter});
  return match.replace(patch, ops::reshape(patch, result, to_dims(y)));
}

// pool3d(x) = a pool along the depth of the pools of each plane.
std::optional<Patch> flatten_pool(Match& match) {
  const auto* pool = match.node.as<ops::Pool>();
  const std::optional<Shape> x = pool ? volume_input(match) : std::nullopt;
  if (!x) return std::nullopt;
  const Shape y = *match.fact(match.output()).fixed_shape();
  Patch patch(match.graph);
  const auto pool_axes = [&](Outlet input, const Dims& shape, int first, int end) {
    const Ints kernel(pool->kernel.begin() + first, pool->kernel.begin() + end);
    return patch.add(make_op<ops::Pool>(pool->fn, kernel, axes_of(pool->window, first, end)),
                     {ops::reshape(patch, input, shape)});
  };
  const Outlet planes = pool_axes(match.input(0), {y[0] * (*x)[1], (*x)[2], (*x)[3], y[4]}, 1, 3);
  const Outlet result = pool_axes(planes, {y[0], (*x)[1], y[2] * y[3] * y[4]}, 0, 1);
  return match.replace(patch, ops::reshape(patch, result, to_dims(y)));
}

}  // namespace

Pass flatten_volumes() {
  return {"flatten-volumes", {{"flatten-convolution", flatten_convolution}, {"flatten-pool", flatten_pool}}};
}

}  // namespace tract
