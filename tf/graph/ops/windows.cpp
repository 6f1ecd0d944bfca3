// Convolutions, pooling and patches.
#include "core/ops/array/view.h"
#include "core/ops/build.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/patches.h"
#include "core/ops/nn/pool.h"
#include "tf/graph/ops/as_is.h"
#include "tf/graph/ops/layouts.h"

namespace tract::tf {
namespace {

Importer convolution(size_t rank, bool depthwise = false) {
  return [=](Import& node) -> Outlets {
    const OpPtr op = make_op<ops::Conv>(read_window(node, rank), depthwise);
    return {to_data_format(node, node.add(op, {from_data_format(node, node.input(0), rank), node.input(1)}), rank)};
  };
}

Importer transposed_convolution(size_t rank, bool depthwise = false) {
  return [=](Import& node) -> Outlets {
    const OpPtr op = make_op<ops::ConvTranspose>(read_window(node, rank), depthwise);
    Outlet sizes = node.input(0);
    if (is_channels_first(node) && node.fact(sizes).size() != int64_t(rank)) {
      sizes = ops::sizes_to_channels_last(node, sizes, rank);
    }
    const Outlet y = from_data_format(node, node.input(2), rank);
    return {to_data_format(node, node.add(op, {sizes, node.input(1), y}), rank)};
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
    const Ints kernel = spatial_entries(node, "ksize", rank);
    const OpPtr op = make_op<ops::Pool>(fn, kernel, read_window(node, rank));
    return {to_data_format(node, node.add(op, {from_data_format(node, node.input(0), rank)}), rank)};
  };
}

// These ops call their dilations "rates".
ops::Window window_with_rates(const Import& node, size_t rank) {
  ops::Window window = read_window(node, rank);
  if (node.attrs.has("rates")) window.dilations = spatial_entries(node, "rates", rank);
  return window;
}

Importer patches(size_t rank) {
  return [=](Import& node) {
    return node.add_as_is(ops::extract_patches(spatial_entries(node, "ksizes", rank), window_with_rates(node, rank)));
  };
}

Outlets import_max_pool_v2(Import& node) {
  const std::optional<Ints> kernel = node.fact(node.input(1)).ints(), strides = node.fact(node.input(2)).ints();
  if (!kernel || !strides) {
    if (is_channels_first(node)) fail("with channels first, its window and strides must be constants");
    return node.add_as_is(ops::max_pool_by_inputs(node.attrs.choice("padding", {"VALID", "SAME"}) == 1));
  }
  const OpPtr pool =
      make_op<ops::Pool>(ops::PoolFn::Max, spatial_entries(node, "ksize", *kernel, 2), read_window(node, *strides, 2));
  return {to_data_format(node, node.add(pool, {from_data_format(node, node.input(0), 2)}), 2)};
}

Outlets import_max_pool_with_argmax(Import& node) {
  return node.add_as_is(ops::max_pool_with_positions(spatial_entries(node, "ksize", 2), read_window(node, 2),
                                                     node.attrs.flag("include_batch_in_index", false),
                                                     index_type(node.attrs, "Targmax", Type::I64)));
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
  r.add("ExtractImagePatches", 1, patches(2));
  r.add("ExtractVolumePatches", 1, patches(3));
  r.add("Dilation2D", 2, [](Import& node) { return node.add_as_is(ops::dilate(window_with_rates(node, 2))); });
  r.add("MaxPoolV2", 3, import_max_pool_v2).limits = "over rows and columns only; in NCHW, with a constant window";
  r.add("MaxPoolWithArgmax", 1, import_max_pool_with_argmax);
}

}  // namespace tract::tf
