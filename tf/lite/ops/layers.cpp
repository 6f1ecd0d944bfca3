// Products, windows and norms. Beside float activations, weights that are stored as integers are made floats.
#include "core/ops/layers.h"

#include <cstring>

#include "core/ops/array/view.h"
#include "core/ops/build.h"
#include "core/ops/math/matmul.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/normalise.h"
#include "tf/lite/ops/operator.h"
#include "tf/lite/ops/registry.h"

namespace tract::lite {
namespace {

namespace fixed = ops::fixed_point;

ops::Window window_of(fb::Padding padding, Ints strides, Ints dilations = {}) {
  if (padding != fb::Padding::SAME && padding != fb::Padding::VALID) fail("its padding is neither SAME nor VALID");
  ops::Window window = ops::Window::plain(strides.size());
  window.strides = std::move(strides);
  if (!dilations.empty()) window.dilations = std::move(dilations);
  window.same = padding == fb::Padding::SAME;
  return window;
}

template <class Options>
ops::Window plane_window(const Options& o) {
  return window_of(o.padding(), {o.stride_h(), o.stride_w()}, {o.dilation_h_factor(), o.dilation_w_factor()});
}

ops::Window volume_window(const fb::Conv3DOptions& o) {
  return window_of(o.padding(), {o.stride_d(), o.stride_h(), o.stride_w()},
                   {o.dilation_d_factor(), o.dilation_h_factor(), o.dilation_w_factor()});
}

std::optional<Outlet> integer_bias(const Operator& op, size_t slot) {
  return op.has_input(slot) ? std::optional(op.input(slot)) : std::nullopt;
}

// Adds the bias at that slot, if there is one, and applies the activation.
Outlets finish_floats(Operator& op, Outlet sums, size_t bias, fb::Activation activation) {
  if (op.has_input(bias)) {
    Outlet vector = op.real_weights(bias);
    if (op.stored_rank(bias) != 1) vector = ops::reshape(op, vector, {-1});
    sums = ops::per_channel(op, ops::BinaryFn::Add, sums, vector);
  }
  return {op.activate(sums, activation)};
}

// `arrange` lays the file's filter out as the core op takes it.
Outlets add_conv(Operator& op, const ops::Window& window, bool depthwise, fb::Activation activation,
                 FunctionRef<Outlet(Outlet)> arrange) {
  if (op.is_quantised(0)) {
    const fixed::Operand filter{arrange(op.input(1)), op.operand(1).quantisation};
    return {fixed::conv(op, window, depthwise, op.operand(0), filter, integer_bias(op, 2), op.result(activation))};
  }
  const Outlet filter = arrange(op.real_weights(1));
  return finish_floats(op, op.add(make_op<ops::Conv>(window, depthwise), {op.input(0), filter}), 2, activation);
}

Outlets import_conv(Operator& op) {
  const auto& options = op.options<fb::Conv2DOptions>();
  return add_conv(op, plane_window(options), false, options.fused_activation_function(), [&](Outlet filter) {
    return ops::transpose(op, filter, {1, 2, 3, 0});
  });
}

Outlets import_depthwise_conv(Operator& op) {
  const auto& options = op.options<fb::DepthwiseConv2DOptions>();
  const Shape x = op.stored_shape(0), filter = op.stored_shape(1);
  if (filter.size() != 4) fail("its filter is {}, and must have 4 axes", to_string(filter));
  // LiteRT goes by the shapes, and so some files leave the option at 0. Where the input's shape is computed, its stored
  // channels may be a mere 1.
  const bool shapes_tell = x.size() == 4 && x[3] > 0 && (x[3] > 1 || options.depth_multiplier() < 1);
  const int64_t multiplier = shapes_tell ? filter[3] / x[3] : options.depth_multiplier();
  return add_conv(op, plane_window(options), true, options.fused_activation_function(), [&](Outlet stored) {
    return ops::reshape(op, stored, {filter[1], filter[2], -1, multiplier});
  });
}

Outlets import_conv_3d(Operator& op) {
  const auto& options = op.options<fb::Conv3DOptions>();
  return add_conv(op, volume_window(options), false, options.fused_activation_function(),
                  [](Outlet filter) { return filter; });
}

// (shape, filter, x, bias)
Outlets import_transpose_conv(Operator& op) {
  const auto& options = op.options<fb::TransposeConvOptions>();
  const ops::Window window = window_of(options.padding(), {options.stride_h(), options.stride_w()});
  const Outlet filter = ops::transpose(op, op.is_quantised(2) ? op.input(1) : op.real_weights(1), {1, 2, 0, 3});
  if (op.is_quantised(2)) {
    return {fixed::conv_transpose(op, window, op.input(0), op.operand(2), {filter, op.operand(1).quantisation},
                                  integer_bias(op, 3), op.result(options.fused_activation_function()))};
  }
  const Outlet sums = op.add(make_op<ops::ConvTranspose>(window), {op.input(0), filter, op.input(2)});
  return finish_floats(op, sums, 3, options.fused_activation_function());
}

Outlets import_transpose_conv_3d(Operator& op) {
  const auto& options = op.options<fb::Conv3DOptions>();
  const Outlet sums = op.add(make_op<ops::ConvTranspose>(volume_window(options)), op.inputs(3));
  return finish_floats(op, sums, 3, options.fused_activation_function());
}

// MediaPipe's (x, filter, bias). Its options are a C struct.
Outlets import_transpose_conv_bias(Operator& op) {
  struct {
    int32_t padding, stride_w, stride_h;
  } options{};
  constexpr int32_t kSame = 1;
  const std::string_view bytes = op.subgraph.container.custom_options(op.stored);
  const Shape filter = op.stored_shape(1);
  if (bytes.size() < sizeof options || filter.size() != 4) fail("its options or its filter are not MediaPipe's");
  std::memcpy(&options, bytes.data(), sizeof options);
  const ops::Window window = window_of(options.padding == kSame ? fb::Padding::SAME : fb::Padding::VALID,
                                       {options.stride_h, options.stride_w});
  window.check();
  const auto overhang = [&](size_t axis) { return window.same ? 0 : filter[axis + 1] - window.strides[axis]; };
  const Outlet scaled = ops::binary(op, ops::BinaryFn::Mul, ops::shape_of(op, op.input(0)),
                                    op.ints({1, options.stride_h, options.stride_w, 0}));
  const Outlet shape = ops::binary(op, ops::BinaryFn::Add, scaled, op.ints({0, overhang(0), overhang(1), filter[0]}));
  const Outlet sums = op.add(make_op<ops::ConvTranspose>(window),
                             {shape, ops::transpose(op, op.real_weights(1), {1, 2, 0, 3}), op.input(0)});
  return finish_floats(op, sums, 2, fb::Activation::NONE);
}

Outlets import_fully_connected(Operator& op) {
  const auto& options = op.options<fb::FullyConnectedOptions>();
  if (options.weights_format() != fb::WeightsFormat::DEFAULT)
    fail("tract does not support its shuffled weights_format");
  const Shape shape = op.stored_shape(0), weights = op.stored_shape(1);
  const bool is_vector = options.keep_num_dims() && shape.size() == 1;
  const bool is_matrix = shape.size() == 2 && weights.size() == 2 && shape[1] == weights[1];
  Outlet x = op.input(0), y;
  if (is_vector || !(options.keep_num_dims() || is_matrix)) {
    const Outlet depth = ops::slice(op, ops::shape_of(op, op.input(1)), 0, 1, 2);
    x = op.add(make_op<ops::Reshape>(), {x, ops::concat(op, {op.ints({-1}), depth}, 0)});
  }
  if (op.is_quantised(0)) {
    y = fixed::dense(op, {x, op.operand(0).quantisation}, op.operand(1), integer_bias(op, 2),
                     op.result(options.fused_activation_function()));
  } else {
    const Outlet sums = op.add(make_op<ops::MatMul>(false, true), {x, op.real_weights(1)});
    y = finish_floats(op, sums, 2, options.fused_activation_function())[0];
  }
  return {is_vector ? ops::reshape(op, y, {-1}) : y};
}

Outlets import_batch_matmul(Operator& op) {
  const auto& options = op.options<fb::BatchMatMulOptions>();
  const OpPtr product = make_op<ops::MatMul>(options.adj_x(), options.adj_y());
  if (is_float(op.input_type(0))) return op.add_all(product, {op.input(0), op.real_weights(1)});
  if (op.output_type() != Type::I32) {
    return {
        fixed::matmul(op, op.operand(0), op.operand(1), options.adj_x(), options.adj_y(), {op.output_quantisation()})};
  }
  const auto zero_point = [&](size_t slot) {
    return op.constant(op.input_type(slot),
                       op.is_quantised(slot) ? double(op.operand(slot).quantisation.zero_point()) : 0);
  };
  return {ops::integer_product(op, product, op.input(0), zero_point(0), op.input(1), zero_point(1))};
}

Outlet pooled(Operator& op, ops::PoolFn fn, Outlet x) {
  const auto& o = op.options<fb::Pool2DOptions>();
  const Ints kernel = {o.filter_height(), o.filter_width()};
  const ops::Window window = window_of(o.padding(), {o.stride_h(), o.stride_w()});
  if (x == op.input(0) && op.is_quantised(0))
    return fixed::pool(op, fn, kernel, window, op.operand(0), op.result(o.fused_activation_function()));
  return op.add(make_op<ops::Pool>(fn, kernel, window), {x});
}

Importer pool(ops::PoolFn fn) {
  return [=](Operator& op) {
    const Outlet y = pooled(op, fn, op.input(0));
    return Outlets{op.is_quantised(0) ? y
                                      : op.activate(y, op.options<fb::Pool2DOptions>().fused_activation_function())};
  };
}

Outlets import_l2_pool(Operator& op) {
  const Outlet mean = pooled(op, ops::PoolFn::Average, ops::unary(op, ops::UnaryFn::Square, op.input(0)));
  return {op.activate(ops::unary(op, ops::UnaryFn::Sqrt, mean),
                      op.options<fb::Pool2DOptions>().fused_activation_function())};
}

template <class Options>
ops::ResizeGrid grid_of(const Options& options) {
  if (options.align_corners() && options.half_pixel_centers()) fail("it has both align_corners and half_pixel_centers");
  return options.align_corners()        ? ops::ResizeGrid::Corners
         : options.half_pixel_centers() ? ops::ResizeGrid::HalfPixel
                                        : ops::ResizeGrid::Legacy;
}

Outlets import_resize_bilinear(Operator& op) {
  const ops::ResizeGrid grid = grid_of(op.options<fb::ResizeBilinearOptions>());
  if (is_float(op.input_type(0)))
    return op.add_all(make_op<ops::Resize>(ops::ResizeMethod::Bilinear, grid), op.inputs(2));
  const fixed::Operand x{op.input(0), ops::Quantisation::per_tensor(op.input_type(0), 1, 0)};
  return {fixed::resize_bilinear(op, grid, op.is_quantised(0) ? op.operand(0) : x, op.input(1))};
}

Outlets import_resize_nearest(Operator& op) {
  const ops::ResizeGrid grid = grid_of(op.options<fb::ResizeNearestNeighborOptions>());
  return op.add_all(make_op<ops::Resize>(ops::ResizeMethod::Nearest, grid), op.inputs(2));
}

Outlets import_softmax(Operator& op) {
  const float beta = op.options<fb::SoftmaxOptions>().beta();
  if (op.is_quantised(0)) return {fixed::softmax(op, op.operand(0), beta, op.output_quantisation())};
  const Outlet x =
      beta == 1 ? op.input(0) : ops::binary(op, ops::BinaryFn::Mul, op.input(0), op.constant(op.output_type(), beta));
  return op.add_all(make_op<ops::Softmax>(), {x});
}

Outlets import_log_softmax(Operator& op) {
  if (op.is_quantised(0)) return {fixed::log_softmax(op, op.operand(0), op.output_quantisation())};
  return op.add_all(make_op<ops::Softmax>(true), op.inputs(1));
}

Outlets import_l2_normalization(Operator& op) {
  if (op.options<fb::L2NormOptions>().fused_activation_function() != fb::Activation::NONE)
    fail("it has a fused_activation_function, which LiteRT does not run either");
  if (op.is_quantised(0)) return {fixed::l2_normalise(op, op.operand(0), op.output_quantisation())};
  constexpr double kLeastNorm = 1e-6;
  const Outlet squares = ops::unary(op, ops::UnaryFn::Square, op.input(0));
  const Outlet norm = ops::unary(op, ops::UnaryFn::Sqrt, ops::reduce(op, ops::ReduceFn::Sum, squares, {-1}, true));
  const Outlet divisor = ops::binary(op, ops::BinaryFn::Maximum, norm, op.constant(Type::F32, kLeastNorm));
  return {ops::binary(op, ops::BinaryFn::Div, op.input(0), divisor)};
}

Outlets import_local_response_normalization(Operator& op) {
  const auto& o = op.options<fb::LocalResponseNormalizationOptions>();
  return op.add_all(ops::local_response_norm(o.radius(), o.bias(), o.alpha(), o.beta()), op.inputs(1));
}

}  // namespace

void register_layers(Registry& r) {
  r.add("CONV_2D", import_conv);
  r.add("DEPTHWISE_CONV_2D", import_depthwise_conv);
  r.add("CONV_3D", import_conv_3d);
  r.add("TRANSPOSE_CONV", import_transpose_conv);
  r.add("CONV_3D_TRANSPOSE", import_transpose_conv_3d);
  r.add("Convolution2DTransposeBias", import_transpose_conv_bias);
  r.add("FULLY_CONNECTED", import_fully_connected, "no shuffled weights");
  r.add("BATCH_MATMUL", import_batch_matmul);
  r.add("AVERAGE_POOL_2D", pool(ops::PoolFn::Average));
  r.add("MAX_POOL_2D", pool(ops::PoolFn::Max));
  r.add("L2_POOL_2D", in_floats(import_l2_pool));
  r.add("RESIZE_BILINEAR", import_resize_bilinear);
  r.add("RESIZE_NEAREST_NEIGHBOR", import_resize_nearest);
  r.add("SOFTMAX", import_softmax);
  r.add("LOG_SOFTMAX", import_log_softmax);
  r.add("L2_NORMALIZATION", import_l2_normalization);
  r.add("LOCAL_RESPONSE_NORMALIZATION", in_floats(import_local_response_normalization));
}

}  // namespace tract::lite
