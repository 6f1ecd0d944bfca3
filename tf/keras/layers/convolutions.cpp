#include <algorithm>

#include "core/base/checked.h"
#include "core/ops/array/view.h"
#include "core/ops/math/einsum.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/patches.h"
#include "tf/keras/layers/parts.h"
#include "tf/keras/layers/registry.h"

namespace tract::keras {
namespace {

/// A layer's next weight as a filter, with the window that it slides by.
struct Filter {
  explicit Filter(LayerCall& call)
      : size(call.per_axis("kernel_size")), window(window_of(call, size)), taps(call.weight()) {
    const Shape shape = call.fact(taps).fixed_shape().value_or(Shape());
    if (shape.size() != size.size() + 2 || !std::equal(size.begin(), size.end(), shape.begin()))
      fail("its kernel is {}, which does not fit kernel_size={}", to_string(shape), to_string(size));
    call.ignore({"filters", "groups", "depth_multiplier", "lora_rank", "lora_alpha"});
  }

  Ints size;
  ops::Window window;
  Outlet taps;
};

Outlet conv_input(LayerCall& call, Outlet x) { return channels_last(call, ops::cast(call, x, call.type)); }

Outlet finish_conv(LayerCall& call, Outlet y) { return activate(call, channels_back(call, add_bias(call, y))); }

Outlet convolve(LayerCall& call, Outlet x, bool depthwise) {
  const Filter filter(call);
  return call.add(make_op<ops::Conv>(filter.window, depthwise), {conv_input(call, x), filter.taps});
}

Outlet separable_conv(LayerCall& call, Outlet x) {
  const Outlet spread = convolve(call, x, true);
  return finish_conv(call,
                     call.add(make_op<ops::Conv>(ops::Window::plain(call.spatial_rank())), {spread, call.weight()}));
}

Outlet transposed_conv(LayerCall& call, Outlet given) {
  const Filter filter(call);
  const ops::Window& window = filter.window;
  const Outlet x = conv_input(call, given);
  const bool has_extra = bool(call.option("output_padding"));
  const Ints extra = call.per_axis("output_padding", 0);
  // Each size of the result is the input's times a factor, plus an offset.
  Ints factors = {1}, offsets = {0};
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    const int64_t stride = window.strides[axis], span = *window.span(axis, filter.size[axis]).integer();
    factors.push_back(stride);
    offsets.push_back(has_extra     ? (window.same ? span % 2 : span) + extra[axis] - stride
                      : window.same ? 0
                                    : std::max<int64_t>(span - stride, 0));
  }
  factors.push_back(0);
  offsets.push_back(*call.fact(filter.taps).dim(-2).integer());
  const Math m = call.math();
  const Outlet scaled = m(ops::BinaryFn::Mul, ops::shape_of(call, x), call.ints(factors));
  const Outlet shape = m(ops::BinaryFn::Add, scaled, call.ints(offsets));
  return finish_conv(call, call.add(make_op<ops::ConvTranspose>(window), {shape, filter.taps, x}));
}

// The kernel is [positions, taps * channels, filters], and the bias has an element for each output.
Outlet locally_connected(LayerCall& call, Outlet x) {
  if (call.option("implementation").integer(1) != 1) fail("tract supports only its implementation=1");
  if (call.is_channels_first()) fail("tract supports it only with its channels last");
  call.ignore({"filters"});
  Ints size = call.per_axis("kernel_size");
  ops::Window window = window_of(call, size);
  const bool is_line = size.size() == 1;
  if (is_line) {
    size.push_back(1);
    window.strides.push_back(1);
    window.dilations.push_back(1);
    window.before = window.after = {0, 0};
  }
  Outlet patches = call.add(ops::extract_patches(size, window), {is_line ? ops::expand_dims(call, x, 2) : x});
  if (is_line) patches = squeeze(call, patches, {2});
  const Outlet rows =
      reshape_to(call, patches, {sizes_of(call, patches, 0, 1), call.ints({-1}), sizes_of(call, patches, -1)});
  const Outlet products = call.add(make_op<ops::Einsum>("bpk,pkf->bpf"), {rows, call.weight()});
  const Outlet y = reshape_to(call, products, {sizes_of(call, patches, 0, -1), sizes_of(call, products, -1)});
  return activate(call, call.option("use_bias").flag(true) ? call.math()(ops::BinaryFn::Add, y, call.weight()) : y);
}

}  // namespace

ops::Window window_of(LayerCall& call, const Ints& kernel) {
  ops::Window window = ops::Window::plain(kernel.size());
  window.strides = call.per_axis("strides", 1);
  window.dilations = call.per_axis("dilation_rate", 1);
  const std::string padding = call.option("padding").text("valid");
  window.same = padding == "same";
  if (padding == "causal" && kernel.size() == 1) {
    window.before = {checked_mul(kernel[0] - 1, window.dilations[0])};
  } else if (padding != "same" && padding != "valid") {
    fail("tract does not support its padding '{}'", padding);
  }
  window.check();
  return window;
}

void register_convolutions(Registry& r) {
  r.add("Conv{}D", Masks::Dropped,
        [](LayerCall& call, Outlet x) { return finish_conv(call, convolve(call, x, false)); });
  r.add("DepthwiseConv{}D", Masks::Dropped,
        [](LayerCall& call, Outlet x) { return finish_conv(call, convolve(call, x, true)); });
  r.add("SeparableConv{}D", Masks::Dropped, separable_conv);
  r.add("Conv{}DTranspose", Masks::Dropped, transposed_conv);
  r.add("LocallyConnected{}D", Masks::Dropped, locally_connected);
}

}  // namespace tract::keras
