// Nodes that stand for several ops: batch norm, and the fused layers that TensorFlow's own optimisers leave in a graph.
#include <algorithm>
#include <numeric>

#include "core/ops/array/pad.h"
#include "core/ops/array/shape.h"
#include "core/ops/build.h"
#include "core/ops/image/resize.h"
#include "core/ops/math/matmul.h"
#include "core/ops/nn/conv.h"
#include "tf/graph/ops/layouts.h"

namespace tract::tf {
namespace {

using enum ops::BinaryFn;
using ops::binary;

Outlet normalised(Import& node, Outlet x, std::optional<Outlet> scale, Outlet offset, Outlet mean, Outlet variance,
                  float epsilon) {
  return ops::batch_norm(node, x,
                         {mean, variance, node.constant(node.attrs.type("T", Type::F32), epsilon), scale, offset});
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
  const Outlet variance = ops::reduce(node, ops::ReduceFn::Mean, binary(node, SquaredDifference, x, mean), axes, false);

  const OpPtr size = make_op<ops::ShapeOf>(ops::ShapeQuestion::Size);
  const Outlet count = ops::cast(node, binary(node, FloorDiv, node.add(size, {x}), node.add(size, {mean})), Type::F32);
  const Outlet one = node.constant(Type::F32, 1);
  const Outlet bessel = binary(node, Div, count, binary(node, Maximum, binary(node, Sub, count, one), one));
  const float share = node.attrs.real("exponential_avg_factor", 1);
  const auto blend = [&](Outlet old, Outlet fresh) {
    if (share == 1) return fresh;
    return binary(node, Add, binary(node, Mul, old, node.constant(Type::F32, 1 - share)),
                  binary(node, Mul, fresh, node.constant(Type::F32, share)));
  };
  return {mean, variance, blend(node.input(3), mean), blend(node.input(4), binary(node, Mul, variance, bessel))};
}

// Computed in f32, whatever the type.
Importer batch_norm(size_t outputs) {
  return [=](Import& node) {
    const size_t rank = node.attrs.text("data_format", "NHWC").size() == 5 ? 3 : 2;
    const Type type = node.attrs.type("T", Type::F32);
    Outlet x = from_data_format(node, ops::ensure_rank(node, node.input(0), int(rank) + 2), rank);
    if (type != Type::F32) x = ops::cast(node, x, Type::F32);
    const Statistics statistics = node.attrs.flag("is_training", true)
                                      ? batch_statistics(node, x, rank)
                                      : Statistics{node.input(3), node.input(4), node.input(3), node.input(4)};
    const Outlet epsilon = node.constant(Type::F32, node.attrs.real("epsilon", 1e-4f));
    // A given variance does not broadcast.
    const auto operands = statistics.variance == node.input(4) ? ops::Operands::SameShape : ops::Operands::Broadcast;
    x = ops::batch_norm(node, x,
                        {statistics.mean, statistics.variance, epsilon, node.input(1), node.input(2), operands});
    if (type != Type::F32) x = ops::cast(node, x, type);
    Outlets results = {to_data_format(node, x, rank), statistics.running_mean, statistics.running_variance,
                       statistics.mean, statistics.variance};
    if (outputs > results.size()) results.push_back(node.constant(Type::F32, 0));  // reserved for GPUs
    return results;
  };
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
  return node.add_all(make_op<ops::Conv>(read_window(node, 2)), {x, node.inputs.back()});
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
      x = ops::per_channel(node, Add, x, node.input(slot++));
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
  return {fused_steps(node, node.add(make_op<ops::Conv>(read_window(node, 2)), {node.input(0), node.input(1)}))};
}

Outlets import_fused_matmul(Import& node) {
  const OpPtr product =
      make_op<ops::MatMul>(node.attrs.flag("transpose_a", false), node.attrs.flag("transpose_b", false), true);
  return {fused_steps(node, node.add(product, {node.input(0), node.input(1)}))};
}

}  // namespace

void register_fused_layers(Registry& r) {
  r.add("FusedBatchNorm", 5, batch_norm(5)).results = 1;
  r.add("FusedBatchNormV2", 5, batch_norm(5)).results = 1;
  r.add("FusedBatchNormV3", 5, batch_norm(6)).results = 1;
  r.add("BatchNormWithGlobalNormalization", 5, import_global_batch_norm);
  r.add("FusedPadConv2D", 3, import_padded_convolution);
  r.add("FusedResizeAndPadConv2D", 4, import_padded_convolution);
  r.add("_FusedConv2D", Registry::kAnyInputs, import_fused_convolution).limits = "NHWC";
  r.add("_FusedMatMul", Registry::kAnyInputs, import_fused_matmul);
}

}  // namespace tract::tf
