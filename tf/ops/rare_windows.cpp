// The rarer windows, and the fused layers that TensorFlow's own optimisers leave in a graph.
#include <algorithm>

#include "core/ops/build.h"
#include "core/ops/conv.h"
#include "core/ops/matmul.h"
#include "core/ops/pad.h"
#include "core/ops/patches.h"
#include "core/ops/pool.h"
#include "core/ops/resize.h"
#include "tf/ops/as_is.h"
#include "tf/ops/layouts.h"

namespace tract::tf {
namespace {

using enum ops::BinaryFn;
using ops::binary;

ops::Window window_of(const Import& node, size_t rank = 2) {
  ops::Window window = read_window(node, node.attrs.ints("strides"), rank);
  if (node.attrs.has("rates")) window.dilations = spatial_entries(node, "rates", node.attrs.ints("rates"), rank);
  return window;
}

Importer patches(size_t rank) {
  return [=](Import& node) {
    return node.emit(
        ops::extract_patches(spatial_entries(node, "ksizes", node.attrs.ints("ksizes"), rank), window_of(node, rank)));
  };
}

Outlets import_max_pool_v2(Import& node) {
  const std::optional<Ints> kernel = node.fact(node.input(1)).ints(), strides = node.fact(node.input(2)).ints();
  if (!kernel || !strides) {
    if (is_channels_first(node)) fail("with channels first, its window and strides must be constants");
    return node.emit(ops::max_pool_by_inputs(node.attrs.choice("padding", {"VALID", "SAME"}) == 1));
  }
  const OpPtr pool =
      make_op<ops::Pool>(ops::PoolFn::Max, spatial_entries(node, "ksize", *kernel, 2), read_window(node, *strides, 2));
  return {from_channels_last(node, node.add(pool, {to_channels_last(node, node.input(0), 2)}), 2)};
}

Outlets import_max_pool_with_argmax(Import& node) {
  return node.emit(ops::max_pool_with_positions(spatial_entries(node, "ksize", node.attrs.ints("ksize"), 2),
                                                window_of(node), node.attrs.flag("include_batch_in_index", false),
                                                index_type(node.attrs, "Targmax", Type::I64)));
}

Outlet per_channel(Import& node, ops::BinaryFn fn, Outlet x, Outlet vector) {
  return node.add(make_op<ops::Binary>(fn, ops::Operands::Bias), {x, vector});
}

// (x - mean) * (scale / sqrt(variance + epsilon)) + offset
Outlet normalised(Import& node, Outlet x, std::optional<Outlet> scale, Outlet offset, Outlet mean, Outlet variance,
                  float epsilon) {
  const Outlet padded = binary(node, Add, variance, node.constant(node.attrs.type("T", Type::F32), epsilon));
  Outlet factor = ops::unary(node, ops::UnaryFn::Rsqrt, padded);
  if (scale) factor = binary(node, Mul, *scale, factor);
  return per_channel(node, Add, per_channel(node, Mul, per_channel(node, Sub, x, mean), factor), offset);
}

Outlets import_global_batch_norm(Import& node) {
  const auto scale = node.attrs.flag("scale_after_normalization") ? std::optional(node.input(4)) : std::nullopt;
  return {normalised(node, node.input(0), scale, node.input(3), node.input(1), node.input(2),
                     node.attrs.real("variance_epsilon"))};
}

// (x, size if it resizes, paddings, filter)
Outlets import_padded_convolution(Import& node) {
  Outlet x = node.input(0);
  if (node.inputs.size() == 4) {
    const auto grid =
        node.attrs.flag("resize_align_corners", false) ? ops::ResizeGrid::Corners : ops::ResizeGrid::Legacy;
    x = node.add(make_op<ops::Resize>(ops::ResizeMethod::Bilinear, grid), {x, node.input(1)});
    x = ops::cast(node, x, node.attrs.type("T", Type::F32));
  }
  const auto mode =
      node.attrs.choice("mode", {"REFLECT", "SYMMETRIC"}) == 0 ? ops::PadMode::Reflect : ops::PadMode::Symmetric;
  x = node.add(make_op<ops::Pad>(mode), {x, node.inputs.end()[-2]});
  return node.add_all(make_op<ops::Conv>(window_of(node)), {x, node.inputs.back()});
}

// The steps that `fused_ops` lists take their operands in turn, from the third input on.
Outlet fused_steps(Import& node, Outlet x) {
  using enum ops::UnaryFn;
  constexpr std::pair<std::string_view, ops::UnaryFn> kActivations[] = {
      {"Relu", Relu}, {"Relu6", Relu6},     {"Elu", Elu},        {"LeakyRelu", LeakyRelu},
      {"Tanh", Tanh}, {"Sigmoid", Sigmoid}, {"GeluExact", Gelu}, {"GeluApproximate", GeluTanh}};
  size_t slot = 2;
  for (const std::string& step : node.attrs.texts("fused_ops")) {
    const auto* activation = std::ranges::find(kActivations, step, [](const auto& entry) { return entry.first; });
    if (activation != std::end(kActivations)) {
      const float slope = activation->second == LeakyRelu ? node.attrs.real("leakyrelu_alpha", 0.2f) : 0;
      x = node.add(make_op<ops::Unary>(activation->second, slope), {x});
    } else if (step == "BiasAdd") {
      x = per_channel(node, Add, x, node.input(slot++));
    } else if (step == "Add") {
      x = binary(node, Add, x, node.input(slot++));
    } else if (step == "FusedBatchNorm") {
      x = normalised(node, x, node.input(slot), node.input(slot + 1), node.input(slot + 2), node.input(slot + 3),
                     node.attrs.real("epsilon", 1e-4f));
      slot += 4;
    } else {
      fail("its attribute 'fused_ops' lists '{}', which tract does not support", step);
    }
  }
  return x;
}

Outlets import_fused_convolution(Import& node) {
  node.attrs.choice("data_format", {"NHWC"}, "NHWC");
  node.attrs.choice("filter_format", {"HWIO"}, "HWIO");
  return {fused_steps(node, node.add(make_op<ops::Conv>(window_of(node)), {node.input(0), node.input(1)}))};
}

Outlets import_fused_matmul(Import& node) {
  const OpPtr product =
      make_op<ops::MatMul>(node.attrs.flag("transpose_a", false), node.attrs.flag("transpose_b", false), true);
  return {fused_steps(node, node.add(product, {node.input(0), node.input(1)}))};
}

}  // namespace

void register_rare_windows(Registry& r) {
  r.add("ExtractImagePatches", 1, patches(2));
  r.add("ExtractVolumePatches", 1, patches(3));
  r.add("Dilation2D", 2, [](Import& node) { return node.emit(ops::dilate(window_of(node))); });
  r.add("MaxPoolV2", 3, import_max_pool_v2).limits = "over rows and columns only; in NCHW, with a constant window";
  r.add("MaxPoolWithArgmax", 1, import_max_pool_with_argmax);
  r.add("BatchNormWithGlobalNormalization", 5, import_global_batch_norm);
  r.add("FusedPadConv2D", 3, import_padded_convolution);
  r.add("FusedResizeAndPadConv2D", 4, import_padded_convolution);
  r.add("_FusedConv2D", Registry::kAnyInputs, import_fused_convolution).limits = "NHWC";
  r.add("_FusedMatMul", Registry::kAnyInputs, import_fused_matmul);
}

}  // namespace tract::tf
