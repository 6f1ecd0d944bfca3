// Convolutions, pooling and resizing, in the forms that TensorFlow's CPU kernels run.
#include <algorithm>
#include <array>
#include <numeric>

#include "core/ops/image/resize.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/gradients.h"
#include "core/ops/nn/pool.h"
#include "tf/graph/export/op_mapping.h"

namespace tract::tf {
namespace {

using ops::Window;

Ints with_batch_and_channels(Ints spatial, int64_t neutral) {
  spatial.insert(spatial.begin(), neutral);
  spatial.push_back(neutral);
  return spatial;
}

Ints interleaved(const Ints& before, const Ints& after) {
  Ints pairs;
  for (size_t axis = 0; axis < before.size(); ++axis) pairs.insert(pairs.end(), {before[axis], after[axis]});
  return pairs;
}

Ints margins_of(const Window& window) {
  return interleaved(with_batch_and_channels(window.before, 0), with_batch_and_channels(window.after, 0));
}

Wire pair_table(Writer& w, const Ints& pairs) {
  return w.constant(Tensor::from_ints(Type::I32, {std::ssize(pairs) / 2, 2}, pairs));
}

bool is_padded(const Window& window) { return std::ranges::max(margins_of(window)) > 0; }

AttrList attrs_of(const Window& window) {
  AttrList attrs = {{"strides", with_batch_and_channels(window.strides, 1)},
                    {"padding", window.same         ? "SAME"
                                : is_padded(window) ? "EXPLICIT"
                                                    : "VALID"}};
  if (is_padded(window)) attrs.emplace_back("explicit_paddings", margins_of(window));
  if (std::ranges::max(window.dilations) > 1)
    attrs.emplace_back("dilations", with_batch_and_channels(window.dilations, 1));
  return attrs;
}

// Runs a window of one axis over an image that is one row high. The depthwise kernel wants equal strides.
Wire as_image(Writer& w, Wire x, Window window, FunctionRef<Wire(Wire, const Window&)> slide) {
  if (window.rank() > 1) return slide(x, window);
  window.strides.push_back(window.strides[0]);
  window.dilations.insert(window.dilations.begin(), 1);
  window.before.insert(window.before.begin(), 0);
  window.after.insert(window.after.begin(), 0);
  const Wire y = slide(w.add("ExpandDims", {x, w.scalar(Type::I32, 1)}), window);
  return w.add("Squeeze", {y}, {{"squeeze_dims", Ints{1}}});
}

std::optional<int64_t> groups_of(const ops::Conv& op, const Export& e) {
  const std::optional<int64_t> channels = e.fact(0).dim(-1).integer(), per_group = e.fact(1).dim(-2).integer();
  return !op.depthwise && channels && per_group > 0 ? std::optional(*channels / *per_group) : std::nullopt;
}

// The plain Conv3D kernel has no groups.
Wire convolve_by_group(Writer& w, Wire x, Wire filter, int64_t groups, const Window& window) {
  const Wire last_axis = w.scalar(Type::I32, -1);
  const Wires inputs = w.add_all("Split", {last_axis, x}, {{"num_split", groups}});
  const Wires filters = w.add_all("Split", {last_axis, filter}, {{"num_split", groups}});
  Wires parts;
  for (size_t i = 0; i < inputs.size(); ++i)
    parts.push_back(w.add("Conv3D", {inputs[i], filters[i]}, attrs_of(window)));
  parts.push_back(last_axis);
  return w.add("ConcatV2", parts);
}

Wire convolve(const ops::Conv& op, const Export& e, Wire x, Window window) {
  Writer& w = e.writer;
  Wire filter = e.inputs[1];
  if (const Tensor& weights = e.fact(1).value; window.rank() == 1 && weights) {
    filter = w.constant(weights.reshaped({1, weights.dim(0), weights.dim(1), weights.dim(2)}));
  } else if (window.rank() == 1) {
    filter = w.add("ExpandDims", {filter, w.scalar(Type::I32, 0)});
  }
  // Conv3D has no explicit padding. A depthwise convolution has, but TensorFlow aborts once it has fused that for
  // oneDNN.
  if ((window.rank() == 3 || op.depthwise) && is_padded(window)) {
    x = w.add("Pad", {x, pair_table(w, margins_of(window))});
    window.before = window.after = Ints(window.rank(), 0);
  }
  if (const std::optional<int64_t> groups = groups_of(op, e); window.rank() == 3 && groups > 1) {
    return convolve_by_group(w, x, filter, *groups, window);
  }
  const char* name = op.depthwise ? "DepthwiseConv2dNative" : window.rank() == 3 ? "Conv3D" : "Conv2D";
  return as_image(w, x, window, [&](Wire image, const Window& lifted) {
    return w.add(name, {image, filter}, attrs_of(lifted));
  });
}

// The paddings and the crops that make each padded axis a whole number of blocks.
std::pair<Wire, Wire> block_margins(const Export& e, const Window& window) {
  Writer& w = e.writer;
  Ints before, after, negated_padding;
  Dims spare;
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    const Dim size = e.fact(0).dim(int64_t(axis) + 1);
    const auto [front, back] = window.padding(axis, size, e.fact(1).dim(int64_t(axis)));
    if (!front.integer() || !back.integer()) fail("the size of its filter is not known");
    before.push_back(*front.integer());
    after.push_back(*back.integer());
    negated_padding.push_back(-before.back() - after.back());
    spare.push_back((negated_padding.back() - size) % window.dilations[axis]);
  }
  if (const std::optional<Ints> fixed = to_ints(spare)) {
    std::ranges::transform(after, *fixed, after.begin(), std::plus());
    return {pair_table(w, interleaved(before, after)), pair_table(w, interleaved(Ints(window.rank(), 0), *fixed))};
  }
  Ints axes(window.rank());
  std::iota(axes.begin(), axes.end(), 1);
  const auto column = [&](const Ints& values) {
    return w.constant(Tensor::from_ints(Type::I32, {std::ssize(values), 1}, values));
  };
  const Wire sizes = w.add("GatherV2", {w.add("Shape", {e.inputs[0]}), column(axes), w.scalar(Type::I32, 0)});
  const Wire rest = w.add("FloorMod", {w.add("Sub", {column(negated_padding), sizes}), column(window.dilations)});
  const Wire crops = w.add("Mul", {rest, w.ints({0, 1})});
  return {w.add("AddV2", {crops, pair_table(w, interleaved(before, after))}), crops};
}

Wires export_conv(const ops::Conv& op, const Export& e) {
  const Window& window = op.window;
  const bool has_dilating_kernel = !op.depthwise && window.rank() < 3;
  if (has_dilating_kernel || std::ranges::max(window.dilations) == 1 || std::ranges::max(window.strides) > 1) {
    return {convolve(op, e, e.inputs[0], window)};
  }
  const Wire block = e.writer.ints(window.dilations);
  const auto [paddings, crops] = block_margins(e, window);
  const Wire blocks = e.writer.add("SpaceToBatchND", {e.inputs[0], block, paddings});
  return e.writer.add_all("BatchToSpaceND", {convolve(op, e, blocks, Window::plain(window.rank())), block, crops});
}

Wire transpose_conv_of_line(const ops::ConvTranspose& op, const Export& e) {
  Writer& w = e.writer;
  const Wire sizes = w.add("Cast", {e.inputs[0]}, {{"DstT", Type::I32}}), first_axis = w.scalar(Type::I32, 0);
  const Wire with_one = w.add("ConcatV2", {w.ints({1}), sizes, first_axis});
  const Ints order = e.fact(0).dim(0) == 1 ? Ints{0, 1} : Ints{1, 0, 2, 3};  // it may be given the length alone
  const Wire shape = w.add("GatherV2", {with_one, w.ints(order), first_axis});
  const Wire filter = w.add("ExpandDims", {e.inputs[1], first_axis});
  return as_image(w, e.inputs[2], op.window, [&](Wire image, const Window& lifted) {
    return w.add(op.depthwise ? "DepthwiseConv2dNativeBackpropInput" : "Conv2DBackpropInput", {shape, filter, image},
                 attrs_of(lifted));
  });
}

Wires export_conv_transpose(const ops::ConvTranspose& op, const Export& e) {
  if (op.window.rank() == 1) return {transpose_conv_of_line(op, e)};
  return e.emit(op.depthwise            ? "DepthwiseConv2dNativeBackpropInput"
                : op.window.rank() == 3 ? "Conv3DBackpropInputV2"
                                        : "Conv2DBackpropInput",
                attrs_of(op.window));
}

Wires export_filter_gradient(const ops::ConvFilterGradient& op, const Export& e) {
  return e.emit(op.depthwise            ? "DepthwiseConv2dNativeBackpropFilter"
                : op.window.rank() == 3 ? "Conv3DBackpropFilterV2"
                                        : "Conv2DBackpropFilter",
                attrs_of(op.window));
}

Wires export_pool_gradient(const ops::PoolGradient& op, const Export& e) {
  AttrList attrs = attrs_of(op.pool.window);
  attrs.emplace_back("ksize", with_batch_and_channels(op.pool.kernel, 1));
  return e.emit(op.pool.name() + (op.pool.window.rank() == 3 ? "3DGrad" : "Grad"), attrs);
}

Wires export_pool(const ops::Pool& op, const Export& e) {
  return {as_image(e.writer, e.inputs[0], op.window, [&](Wire image, const Window& window) {
    Ints kernel = op.kernel;
    kernel.insert(kernel.begin(), window.rank() - kernel.size(), 1);
    AttrList attrs = attrs_of(window);
    attrs.emplace_back("ksize", with_batch_and_channels(kernel, 1));
    return e.writer.add(op.name() + (window.rank() == 3 ? "3D" : ""), {image}, attrs);
  })};
}

// For a definition with a window, whose attributes leave out strides and dilations of 1.
AttrList window_attrs(const Export& e, const char* kernel_key, const char* dilations_key) {
  const Ints kernel = ints_attribute(e, "kernel", {1, 1}), ones(kernel.size(), 1);
  const auto padding = attribute<std::string>(e, "padding");
  if (padding != "same" && padding != "valid") fail("TensorFlow has no {} with explicit padding", e.node.op->name());
  AttrList attrs = {{"strides", with_batch_and_channels(ints_attribute(e, "strides", ones), 1)},
                    {"padding", padding == "same" ? "SAME" : "VALID"}};
  if (kernel_key) attrs.emplace_back(kernel_key, with_batch_and_channels(kernel, 1));
  const Ints dilations = ints_attribute(e, "dilations", ones);
  if (!dilations_key && dilations != ones) fail("TensorFlow has no {} with dilations", e.node.op->name());
  if (dilations_key) attrs.emplace_back(dilations_key, with_batch_and_channels(dilations, 1));
  return attrs;
}

Exporters::Exporter windowed(const char* op, const char* kernel_key, const char* dilations_key) {
  return [=](const Op&, const Export& e) { return emit_typed(e, op, window_attrs(e, kernel_key, dilations_key)); };
}

Wires export_patches(const Op& /*op*/, const Export& e) {
  return ints_attribute(e, "kernel").size() == 3 ? e.emit("ExtractVolumePatches", window_attrs(e, "ksizes", nullptr))
                                                 : e.emit("ExtractImagePatches", window_attrs(e, "ksizes", "rates"));
}

Wires export_max_pool_with_positions(const Op& /*op*/, const Export& e) {
  AttrList attrs = window_attrs(e, "ksize", nullptr);
  attrs.emplace_back("include_batch_in_index", attribute<bool>(e, "counts_batch"));
  return emit_typed(e, "MaxPoolWithArgmax", std::move(attrs));
}

Wires export_resize(const ops::Resize& op, const Export& e) {
  constexpr std::array kOps = {"ResizeNearestNeighbor", "ResizeBilinear", "ResizeBicubic", "ResizeArea"};
  AttrList attrs = {{"align_corners", op.grid == ops::ResizeGrid::Corners}};
  if (op.grid == ops::ResizeGrid::HalfPixel) attrs.emplace_back("half_pixel_centers", true);
  return e.emit(kOps[size_t(op.method)], attrs);
}

}  // namespace

void export_windows(Exporters& r) {
  r.add<ops::Conv>(export_conv);
  r.add<ops::ConvTranspose>(export_conv_transpose);
  r.add<ops::ConvFilterGradient>(export_filter_gradient);
  r.add<ops::Pool>(export_pool);
  r.add<ops::PoolGradient>(export_pool_gradient);
  r.add<ops::Resize>(export_resize);
  r.add_named("ExtractPatches", export_patches);
  r.add_named("MaxPoolWithPositions", export_max_pool_with_positions);
  r.add_named("Dilation", windowed("Dilation2D", nullptr, "rates"));
  r.add_named("QuantisedConv", windowed("QuantizedConv2D", nullptr, "dilations"));
  r.add_named("QuantisedMaxPool", windowed("QuantizedMaxPool", "ksize", nullptr));
  r.add_named("QuantisedAvgPool", windowed("QuantizedAvgPool", "ksize", nullptr));
}

}  // namespace tract::tf
