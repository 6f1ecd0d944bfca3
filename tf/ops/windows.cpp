// Convolutions, pooling and batch norm.
#include <numeric>

#include "core/ops/build.h"
#include "core/ops/conv.h"
#include "core/ops/gather.h"
#include "core/ops/pool.h"
#include "core/ops/shape.h"
#include "core/ops/view.h"
#include "tf/ops/layouts.h"

namespace tract::tf {
namespace {

using enum ops::BinaryFn;

Importer convolution(size_t rank, bool depthwise = false) {
  return [=](Import& node) -> Outlets {
    const OpPtr op = make_op<ops::Conv>(read_window(node, node.attrs.ints("strides"), rank), depthwise);
    return {from_channels_last(node, node.add(op, {to_channels_last(node, node.input(0), rank), node.input(1)}), rank)};
  };
}

Importer transposed_convolution(size_t rank, bool depthwise = false) {
  return [=](Import& node) -> Outlets {
    const OpPtr op = make_op<ops::ConvTranspose>(read_window(node, node.attrs.ints("strides"), rank), depthwise);
    Outlet sizes = node.input(0);
    if (is_channels_first(node) && node.fact(sizes).size() != int64_t(rank)) {
      Ints order(rank + 2, 1);
      std::iota(order.begin(), order.end() - 1, 1);
      order[0] = 0;
      sizes = node.add(make_op<ops::Gather>(), {sizes, node.ints(order), node.constant(Type::I32, 0)});
    }
    const Outlet y = to_channels_last(node, node.input(2), rank);
    return {from_channels_last(node, node.add(op, {sizes, node.input(1), y}), rank)};
  };
}

// The channels become a third spatial axis.
Outlet pool_across_channels(Import& node, const Ints& kernel) {
  if (kernel != Ints{1, 1, 1, kernel[3]} || node.attrs.ints("strides") != kernel) {
    fail("a window across channels must span nothing else, and move by its own size");
  }
  ops::Window window = ops::Window::plain(3);
  window.strides[2] = kernel[3];
  const Outlet x = ops::expand_dims(node, node.input(0), -1);
  const Outlet y = node.add(make_op<ops::Pool>(ops::PoolFn::Max, window.strides, window), {x});
  return node.add(make_op<ops::Squeeze>(Ints{4}), {y});
}

Importer pooling(ops::PoolFn fn, size_t rank) {
  return [=](Import& node) -> Outlets {
    if (const Ints whole = node.attrs.ints("ksize"); fn == ops::PoolFn::Max && whole.size() == 4 && whole[3] > 1) {
      if (!is_channels_first(node)) return {pool_across_channels(node, whole)};
    }
    const Ints kernel = spatial_entries(node, "ksize", node.attrs.ints("ksize"), rank);
    const OpPtr op = make_op<ops::Pool>(fn, kernel, read_window(node, node.attrs.ints("strides"), rank));
    return {from_channels_last(node, node.add(op, {to_channels_last(node, node.input(0), rank)}), rank)};
  };
}

struct Statistics {
  Outlet mean, variance;
  /// What the node gives out, for the next step of training.
  Outlet running_mean, running_variance;
};

Statistics batch_statistics(Import& node, Outlet x, size_t spatial_rank) {
  Ints axes(spatial_rank + 1);
  std::iota(axes.begin(), axes.end(), 0);
  const Outlet mean = ops::reduce(node, ops::ReduceFn::Mean, x, axes, false);
  const Outlet variance =
      ops::reduce(node, ops::ReduceFn::Mean, ops::binary(node, SquaredDifference, x, mean), axes, false);

  const OpPtr size = make_op<ops::ShapeOf>(ops::ShapeQuestion::Size);
  const Outlet count =
      ops::cast(node, ops::binary(node, FloorDiv, node.add(size, {x}), node.add(size, {mean})), Type::F32);
  const Outlet one = node.constant(Type::F32, 1);
  const Outlet bessel =
      ops::binary(node, Div, count, ops::binary(node, Maximum, ops::binary(node, Sub, count, one), one));
  const float share = node.attrs.real("exponential_avg_factor", 1);
  const auto blend = [&](Outlet old, Outlet fresh) {
    if (share == 1) return fresh;
    return ops::binary(node, Add, ops::binary(node, Mul, old, node.constant(Type::F32, 1 - share)),
                       ops::binary(node, Mul, fresh, node.constant(Type::F32, share)));
  };
  return {mean, variance, blend(node.input(3), mean), blend(node.input(4), ops::binary(node, Mul, variance, bessel))};
}

// (x - mean) * (scale / sqrt(variance + epsilon)) + offset, in f32
Importer batch_norm(size_t outputs) {
  return [=](Import& node) {
    const size_t rank = node.attrs.text("data_format", "NHWC").size() == 5 ? 3 : 2;
    const Type type = node.attrs.type("T", Type::F32);
    Outlet x = to_channels_last(node, ops::ensure_rank(node, node.input(0), int(rank) + 2), rank);
    if (type != Type::F32) x = ops::cast(node, x, Type::F32);
    const Statistics statistics = node.attrs.flag("is_training", true)
                                      ? batch_statistics(node, x, rank)
                                      : Statistics{node.input(3), node.input(4), node.input(3), node.input(4)};
    const Outlet epsilon = node.constant(Type::F32, node.attrs.real("epsilon", 1e-4f));
    const Outlet inverse = ops::unary(node, ops::UnaryFn::Rsqrt, ops::binary(node, Add, statistics.variance, epsilon));
    const auto per_channel = [&](ops::BinaryFn fn, Outlet vector) {
      x = node.add(make_op<ops::Binary>(fn, ops::Operands::Bias), {x, vector});
    };
    per_channel(Sub, statistics.mean);
    // A given variance does not broadcast.
    const auto operands = statistics.variance == node.input(4) ? ops::Operands::SameShape : ops::Operands::Broadcast;
    per_channel(Mul, node.add(make_op<ops::Binary>(Mul, operands), {node.input(1), inverse}));
    per_channel(Add, node.input(2));
    if (type != Type::F32) x = ops::cast(node, x, type);
    Outlets results = {from_channels_last(node, x, rank), statistics.running_mean, statistics.running_variance,
                       statistics.mean, statistics.variance};
    if (outputs > results.size()) results.push_back(node.constant(Type::F32, 0));  // reserved for GPUs
    return results;
  };
}

}  // namespace

void register_windows(Registry& r) {
  r.add("Conv2D", 2, convolution(2));
  r.add("Conv3D", 2, convolution(3));
  r.add("DepthwiseConv2dNative", 2, convolution(2, true));
  r.add("Conv2DBackpropInput", 3, transposed_convolution(2));
  r.add("Conv3DBackpropInputV2", 3, transposed_convolution(3));
  r.add("DepthwiseConv2dNativeBackpropInput", 3, transposed_convolution(2, true));
  r.add("MaxPool", 1, pooling(ops::PoolFn::Max, 2));
  r.add("MaxPool3D", 1, pooling(ops::PoolFn::Max, 3));
  r.add("AvgPool", 1, pooling(ops::PoolFn::Average, 2));
  r.add("AvgPool3D", 1, pooling(ops::PoolFn::Average, 3));
  r.add("FusedBatchNorm", 5, batch_norm(5)).results = 1;
  r.add("FusedBatchNormV2", 5, batch_norm(5)).results = 1;
  r.add("FusedBatchNormV3", 5, batch_norm(6)).results = 1;
}

}  // namespace tract::tf
