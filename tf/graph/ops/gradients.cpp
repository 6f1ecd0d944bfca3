// The gradients that a model holds if it explains its answers, with heat maps, saliency or integrated gradients.
#include "core/ops/nn/gradients.h"

#include <numeric>

#include "core/ops/array/pad.h"
#include "core/ops/array/repeat.h"
#include "core/ops/array/scatter.h"
#include "core/ops/array/select.h"
#include "core/ops/array/shape.h"
#include "core/ops/array/view.h"
#include "core/ops/build.h"
#include "core/ops/math/segment.h"
#include "core/ops/nn/conv.h"
#include "tf/graph/ops/arrays.h"
#include "tf/graph/ops/as_is.h"
#include "tf/graph/ops/layouts.h"

namespace tract::tf {
namespace {

using ops::BinaryFn;
using ops::UnaryFn;

/// Writes a formula in the node's type.
struct Formula {
  Outlet number(double value) const { return node.constant(type, value); }
  Outlet of(UnaryFn fn, Outlet x) const { return ops::unary(node, fn, x); }
  Outlet of(BinaryFn fn, Outlet x, Outlet y) const { return ops::binary(node, fn, x, y); }
  Outlet of(BinaryFn fn, Outlet x, double y) const { return of(fn, x, number(y)); }
  Outlet conjugate(Outlet x) const { return is_complex(type) ? of(UnaryFn::Conj, x) : x; }
  Outlet indicator(Outlet condition) const { return ops::cast(node, condition, type); }
  Outlet choice(Outlet condition, Outlet yes, Outlet no) const {
    return node.add(make_op<ops::Select>(), {condition, yes, no});
  }

  Import& node;
  Type type = node.attrs.type("T", Type::F32);
};

/// Gives a function's derivative, from its argument or from its result.
using Slope = Outlet (*)(const Formula& f, Outlet known);

// With `MulNoNan`, a gradient of zero stays zero where the slope is infinite.
Importer chain_rule(size_t gradient_slot, Slope slope, BinaryFn product = BinaryFn::Mul) {
  return [=](Import& node) {
    const Outlet factor = slope({node}, node.input(1 - gradient_slot));
    return node.add_all(make_op<ops::Binary>(product, ops::Operands::SameShape), {factor, node.input(gradient_slot)});
  };
}

void register_activation_gradients(Registry& r) {
  using enum BinaryFn;
  using F = const Formula&;
  const auto add = [&](const char* op, Slope slope) { r.add(op, 2, chain_rule(0, slope)); };
  add("ReluGrad", [](F f, Outlet x) { return f.indicator(f.of(Greater, x, 0)); });
  add("Relu6Grad", [](F f, Outlet x) {
    const Outlet is_positive = f.of(Greater, x, 0);
    return f.indicator(f.of(LogicalAnd, is_positive, f.of(Less, x, 6)));
  });
  add("LeakyReluGrad", [](F f, Outlet x) {
    const Outlet is_positive = f.of(Greater, x, 0), one = f.number(1);
    return f.choice(is_positive, one, f.number(f.node.attrs.real("alpha", 0.2f)));
  });
  add("EluGrad", [](F f, Outlet y) {
    const Outlet is_negative = f.of(Less, y, 0), curved = f.of(Add, y, 1);
    return f.choice(is_negative, curved, f.number(1));
  });
  add("SeluGrad", [](F f, Outlet y) {
    constexpr double kScale = 1.0507009873554805, kScaledAlpha = 1.7580993408473768;
    const Outlet is_straight = f.of(GreaterEqual, y, 0), curved = f.of(Add, y, kScaledAlpha);
    return f.choice(is_straight, f.number(kScale), curved);
  });
  add("SoftplusGrad", [](F f, Outlet x) { return f.of(UnaryFn::Sigmoid, x); });
  add("SoftsignGrad", [](F f, Outlet x) {
    return f.of(UnaryFn::Reciprocal, f.of(UnaryFn::Square, f.of(Add, f.of(UnaryFn::Abs, x), 1)));
  });
}

// These take the function's result first.
void register_function_gradients(Registry& r) {
  using enum BinaryFn;
  using F = const Formula&;
  const auto add = [&](const char* op, Slope slope) { r.add(op, 2, chain_rule(1, slope)); };
  add("TanhGrad", [](F f, Outlet y) {
    const Outlet one = f.number(1);
    return f.of(Sub, one, f.of(UnaryFn::Square, y));
  });
  add("SigmoidGrad", [](F f, Outlet y) { return f.of(Mul, y, f.of(Sub, f.number(1), y)); });
  const auto add_steep = [&](const char* op, Slope slope) { r.add(op, 2, chain_rule(1, slope, MulNoNan)); };
  add_steep("SqrtGrad", [](F f, Outlet y) {
    const Outlet half = f.number(0.5);
    return f.of(Div, half, f.conjugate(y));
  });
  // In two steps, since the cube alone may overflow.
  r.add("RsqrtGrad", 2, [](Import& node) -> Outlets {
    const Formula f{node};
    const Outlet y = f.conjugate(node.input(0));
    const Outlet scaled = node.add(make_op<ops::Binary>(MulNoNan, ops::Operands::SameShape), {y, node.input(1)});
    return {f.of(Mul, f.of(MulNoNan, f.of(UnaryFn::Square, y), scaled), -0.5)};
  });
  for (const char* op : {"ReciprocalGrad", "InvGrad"})
    add_steep(op, [](F f, Outlet y) { return f.of(UnaryFn::Neg, f.of(UnaryFn::Square, f.conjugate(y))); });
}

Outlet range_of(Import& node, int64_t first, Outlet limit) {
  return node.add(make_op<ops::Range>(), {node.constant(Type::I32, double(first)), limit, node.constant(Type::I32, 1)});
}

Outlets import_bias_gradient(Import& node) {
  const Outlet rank = node.add(make_op<ops::ShapeOf>(ops::ShapeQuestion::Rank), {node.input(0)});
  const Outlet axes = is_channels_first(node)
                          ? ops::concat(node, {node.ints({0}), range_of(node, 2, rank)}, 0)
                          : range_of(node, 0, ops::binary(node, BinaryFn::Sub, rank, node.constant(Type::I32, 1)));
  return node.add_all(make_op<ops::Reduce>(ops::ReduceFn::Sum, false), {node.input(0), axes});
}

// (dy, x, scale, mean, variance) → the gradients of x, the scale and the offset. Computed in f32, whatever the type.
Outlets import_batch_norm_gradient(Import& node) {
  using enum BinaryFn;
  const size_t rank = node.attrs.text("data_format", "NHWC").size() == 5 ? 3 : 2;
  const Formula f{node, Type::F32};
  const auto images = [&](size_t slot) {
    const Outlet given = ops::ensure_rank(node, node.input(slot), int(rank) + 2);
    return ops::cast(node, from_data_format(node, given, rank), Type::F32);
  };
  Ints axes(rank + 1);
  std::iota(axes.begin(), axes.end(), 0);
  const auto over_pixels = [&](ops::ReduceFn fn, Outlet x) { return ops::reduce(node, fn, x, axes, false); };

  const Outlet dy = images(0);
  const Outlet factor = f.of(UnaryFn::Rsqrt, f.of(Add, node.input(4), node.attrs.real("epsilon", 1e-4f)));
  const Outlet normal = ops::per_channel(node, Mul, ops::per_channel(node, Sub, images(1), node.input(3)), factor);
  const Outlet weighted = node.add(make_op<ops::Binary>(Mul, ops::Operands::SameShape), {dy, normal});
  Outlet dx = dy;
  if (node.attrs.flag("is_training", true)) {  // then the statistics depend on x too
    dx = f.of(Sub, dx, over_pixels(ops::ReduceFn::Mean, dy));
    dx = f.of(Sub, dx, f.of(Mul, normal, over_pixels(ops::ReduceFn::Mean, weighted)));
  }
  dx = ops::cast(node, ops::per_channel(node, Mul, dx, f.of(Mul, node.input(2), factor)), node.attrs.type("T"));
  const Outlet unused = node.constant(Tensor(Type::F32, {0}));
  return {to_data_format(node, dx, rank), over_pixels(ops::ReduceFn::Sum, weighted),
          over_pixels(ops::ReduceFn::Sum, dy), unused, unused};
}

// (shape, begin, end, strides, dy)
Outlets import_slice_gradient(Import& node) {
  Outlets operands = node.inputs;
  operands[0] = node.add(make_op<ops::Fill>(), {node.input(0), node.constant(Tensor::zeros(node.attrs.type("T"), {}))});
  return node.add_all(ops::update_slice(slice_masks(node.attrs)), operands);
}

// (axis, shapes...) → where each part starts
Outlets import_concat_offsets(Import& node) {
  using enum BinaryFn;
  const Formula f{node, node.attrs.type("shape_type", Type::I32)};
  const Outlet rank = ops::size_along(node, node.input(1), 0), axes = range_of(node, 0, rank);
  const Outlet is_joined = f.indicator(f.of(Equal, axes, f.of(FloorMod, node.input(0), rank)));
  Outlets offsets = {f.of(Mul, is_joined, 0)};
  for (size_t i = 1; i + 1 < node.inputs.size(); ++i)
    offsets.push_back(f.of(Add, offsets.back(), f.of(Mul, node.input(i), is_joined)));
  return offsets;
}

// Padding the elements' own positions tells where each element of the gradient belongs.
Outlets import_mirror_gradient(Import& node) {
  const bool reflects = node.attrs.choice("mode", {"REFLECT", "SYMMETRIC"}) == 0;
  const Outlet dy = node.input(0), paddings = ops::cast(node, node.input(1), Type::I32);
  const Outlet margins = ops::reduce(node, ops::ReduceFn::Sum, paddings, {1}, false);
  const Outlet shape = ops::binary(node, BinaryFn::Sub, ops::shape_of(node, dy), margins);
  const Outlet size = ops::reduce(node, ops::ReduceFn::Prod, shape, {0}, false);
  const OpPtr reshape = make_op<ops::Reshape>();
  const OpPtr pad = make_op<ops::Pad>(reflects ? ops::PadMode::Reflect : ops::PadMode::Symmetric);
  const Outlet sources = node.add(pad, {node.add(reshape, {range_of(node, 0, size), shape}), paddings});
  const Outlet sums = node.add(ops::unsorted_segment_reduce(ops::SegmentFn::Sum), {dy, sources, size});
  return node.add_all(reshape, {sums, shape});
}

Outlets add_max_pool_gradient(Import& node, size_t rank, const Ints& kernel, const Ints& strides) {
  const OpPtr op = make_op<ops::PoolGradient>(ops::PoolFn::Max, spatial_entries(node, "ksize", kernel, rank),
                                              read_window(node, strides, rank));
  Outlets operands;
  for (const size_t slot : {0, 1, 2}) operands.push_back(from_data_format(node, node.input(slot), rank));
  return {to_data_format(node, node.add(op, operands), rank)};
}

Importer max_pool_gradient(size_t rank) {
  return [=](Import& node) {
    return add_max_pool_gradient(node, rank, node.attrs.ints("ksize"), node.attrs.ints("strides"));
  };
}

Outlets import_max_pool_gradient_v2(Import& node) {
  const std::optional<Ints> kernel = node.fact(node.input(3)).ints(), strides = node.fact(node.input(4)).ints();
  if (!kernel || !strides) fail("its window and strides must be constants");
  return add_max_pool_gradient(node, 2, *kernel, *strides);
}

// (x, dy, positions)
Outlets import_max_pool_gradient_by_positions(Import& node) {
  const Outlet x = ops::ensure_rank(node, node.input(0), 4), shape = ops::shape_of(node, x);
  const Outlet size = node.add(make_op<ops::ShapeOf>(ops::ShapeQuestion::Size, Type::I64), {x});
  Outlet positions = ops::cast(node, node.input(2), Type::I64);
  if (!node.attrs.flag("include_batch_in_index", false)) {
    const Outlet images = ops::reshape(node, range_of(node, 0, ops::size_along(node, x, 0)), {-1, 1, 1, 1});
    const Outlet image = ops::reduce(node, ops::ReduceFn::Prod, ops::slice(node, shape, 0, 1, 4), {0}, false);
    const Outlet starts = ops::cast(node, ops::binary(node, BinaryFn::Mul, images, image), Type::I64);
    positions = ops::binary(node, BinaryFn::Add, positions, starts);
  }
  const Outlet sums = node.add(ops::scatter_nd(),
                               {ops::expand_dims(node, positions, -1), node.input(1), ops::reshape(node, size, {1})});
  return node.add_all(make_op<ops::Reshape>(), {sums, shape});
}

Importer average_pool_gradient(size_t rank) {
  return [=](Import& node) -> Outlets {
    const OpPtr op =
        make_op<ops::PoolGradient>(ops::PoolFn::Average, spatial_entries(node, "ksize", rank), read_window(node, rank));
    const Outlet shape =
        is_channels_first(node) ? ops::sizes_to_channels_last(node, node.input(0), rank) : node.input(0);
    return {to_data_format(node, node.add(op, {shape, from_data_format(node, node.input(1), rank)}), rank)};
  };
}

Importer filter_gradient(size_t rank, bool depthwise = false) {
  return [=](Import& node) {
    return node.add_all(
        make_op<ops::ConvFilterGradient>(read_window(node, rank), depthwise),
        {from_data_format(node, node.input(0), rank), node.input(1), from_data_format(node, node.input(2), rank)});
  };
}

}  // namespace

// Those of resizing and of fake quantisation are in images.cpp and quantised.cpp.
void register_gradients(Registry& r) {
  register_activation_gradients(r);
  register_function_gradients(r);
  r.add("BiasAddGrad", 1, import_bias_gradient);
  r.add("FusedBatchNormGrad", 5, import_batch_norm_gradient).results = 3;
  r.add("FusedBatchNormGradV2", 5, import_batch_norm_gradient).results = 3;
  r.add("FusedBatchNormGradV3", 6, import_batch_norm_gradient).results = 3;
  r.add("LRNGrad", 3, as_is([](A a) {
          return ops::local_response_gradient(a.integer("depth_radius", 5), a.real("bias", 1), a.real("alpha", 1),
                                              a.real("beta", 0.5));
        }));

  r.add("BroadcastGradientArgs", 2, as_is(ops::broadcast_axes_of_shapes));
  r.add("StridedSliceGrad", 5, import_slice_gradient);
  r.add("ConcatOffset", Registry::kAnyInputs, import_concat_offsets);
  r.add("MirrorPadGrad", 2, import_mirror_gradient);

  r.add("MaxPoolGrad", 3, max_pool_gradient(2));
  r.add("MaxPoolGradV2", 5, import_max_pool_gradient_v2).limits = "with a constant window";
  r.add("MaxPoolGradWithArgmax", 3, import_max_pool_gradient_by_positions);
  r.add("MaxPool3DGrad", 3, max_pool_gradient(3));
  r.add("AvgPoolGrad", 2, average_pool_gradient(2));
  r.add("AvgPool3DGrad", 2, average_pool_gradient(3));
  r.add("Conv2DBackpropFilter", 3, filter_gradient(2));
  r.add("Conv3DBackpropFilterV2", 3, filter_gradient(3));
  r.add("DepthwiseConv2dNativeBackpropFilter", 3, filter_gradient(2, true));
}

}  // namespace tract::tf
