#include <algorithm>
#include <utility>

#include "core/cpu/ops/integer/integer_kernels.h"
#include "core/cpu/ops/sublayer.h"
#include "core/kernels/integer/depthwise.h"
#include "core/kernels/integer/layer.h"
#include "core/ops/copy.h"
#include "core/ops/math/matmul.h"
#include "core/ops/nn/conv.h"
#include "core/ops/quant/integer_product.h"

namespace tract::ops {
namespace {

using kernels::IntegerConvolution;
using kernels::IntegerPanels;
using enum IntegerProduct::Input;

// A product as the kernels see it.
struct Lowered {
  /// The offsets of one product of a batch.
  struct Part {
    size_t x, weights, result;
  };

  IntegerConvolution conv;
  /// The axes of the weights that count the outputs, from the last: one, or two if depthwise.
  Ints output_axes = {1};
  std::vector<Part> parts = {{}};
};

// Which axis the filter's taps lie along follows from the geometry, which may have turned a column into a line.
void set_tap_strides(IntegerConvolution& conv, const Shape& filter) {
  conv.weights.x_stride = filter.end()[-2] * filter.back();
  conv.weights.y_stride = conv.weights.x_stride * ptrdiff_t(conv.window.x.kernel);
}

std::optional<Lowered> lower(const Conv& op, const Shape& x, const Shape& filter, const Shape& y) {
  if (op.window.rank() < 1 || op.window.rank() > 2) return std::nullopt;
  Lowered lowered;
  IntegerConvolution& conv = lowered.conv;
  conv.window = geometry_of(op.window, Ints(filter.begin(), filter.end() - 2), x, y);
  const size_t inputs = op.depthwise ? 1 : filter.end()[-2];
  conv.weights = {.inputs = inputs,
                  .outputs = size_t(y.back()),
                  .groups = x.back() / inputs,
                  .input_stride = y.back(),
                  .output_stride = 1};
  set_tap_strides(conv, filter);
  if (op.depthwise) lowered.output_axes = {2, 1};
  return lowered;
}

// As the convolution of the spread input by the reversed filter.
std::optional<Lowered> lower(const ConvTranspose& op, const Shape& x, const Shape& filter, const Shape& y) {
  if (op.window.rank() < 1 || op.window.rank() > 2 || op.depthwise || filter.end()[-2] != y.back()) return std::nullopt;
  Lowered lowered{.output_axes = {2}};
  IntegerConvolution& conv = lowered.conv;
  conv.window = geometry_of(op.window, Ints(filter.begin(), filter.end() - 2), x, y, true);
  conv.weights = {
      .inputs = size_t(x.back()), .outputs = size_t(y.back()), .input_stride = 1, .output_stride = x.back()};
  set_tap_strides(conv, filter);
  const auto reverse = [&](kernels::WindowAxis& axis, size_t& spread, ptrdiff_t& stride) {
    spread = std::exchange(axis.stride, 1);
    axis.pad = ptrdiff_t((axis.kernel - 1) * axis.dilation) - axis.pad;
    lowered.parts[0].weights += (axis.kernel - 1) * stride;
    stride = -stride;
  };
  reverse(conv.window.y, conv.spread_y, conv.weights.y_stride);
  reverse(conv.window.x, conv.spread_x, conv.weights.x_stride);
  return lowered;
}

std::optional<Lowered> lower(const MatMul& op, const Shape& x, const Shape& weights, const Shape& y) {
  const auto batch_of = [](const Shape& shape) { return std::span(shape).first(shape.size() - 2); };
  const int64_t depth = weights.end()[op.transpose_b ? -1 : -2], columns = y.back();
  const bool has_one_matrix = volume(batch_of(weights)) == 1;
  const size_t rows = has_one_matrix ? volume(y) / columns : y.end()[-2];
  Lowered lowered{.output_axes = {op.transpose_b ? 2 : 1}};
  lowered.conv.window.y = {rows, rows};
  lowered.conv.weights = {.inputs = size_t(depth),
                          .outputs = size_t(columns),
                          .input_stride = op.transpose_b ? 1 : columns,
                          .output_stride = op.transpose_b ? depth : 1};
  if (op.transpose_a) return std::nullopt;
  if (has_one_matrix) return lowered;

  const Ints x_strides = broadcast_strides(batch_of(x), batch_of(y));
  const Ints weight_strides = broadcast_strides(batch_of(weights), batch_of(y));
  lowered.parts.clear();
  Ints index(y.size() - 2);
  do {
    Lowered::Part part{0, 0, lowered.parts.size() * rows * columns};
    for (size_t axis = 0; axis < index.size(); ++axis) {
      part.x += index[axis] * x_strides[axis] * rows * depth;
      part.weights += index[axis] * weight_strides[axis] * depth * columns;
    }
    lowered.parts.push_back(part);
  } while (next_index(index, batch_of(y)));
  return lowered;
}

// One, or one for each output. Nothing if they are not constant, or vary along another axis.
std::optional<std::vector<int32_t>> zero_points_by_output(const Tensor& zero_points, const Shape& weights,
                                                          const Ints& output_axes) {
  if (!zero_points) return std::nullopt;
  Ints values = zero_points.ints();
  if (std::ranges::count(values, values[0]) == std::ssize(values)) return std::vector{int32_t(values[0])};
  Shape by_output(weights.size(), 1);
  for (const int64_t axis : output_axes) by_output.end()[-axis] = weights.end()[-axis];
  for (int axis = 1; axis <= zero_points.rank(); ++axis) {
    if (zero_points.dim(-axis) > by_output.end()[-axis]) return std::nullopt;
  }
  values = broadcast_to(zero_points, by_output).ints();
  return std::vector<int32_t>(values.begin(), values.end());
}

std::optional<Lowered> lower(const IntegerProduct& op, const Facts& in, const Fact& result) {
  const auto input = stored_as(*in[kX].type, 2), weights = stored_as(*in[kWeights].type, 1);
  const auto output = stored_as(op.type, 4);
  if (!input || !weights || !output || in[kXZeroPoint].size() != 1) return std::nullopt;
  const Shape x = *in[kX].fixed_shape(), filter = *in[kWeights].fixed_shape(), y = *result.fixed_shape();
  std::optional<Lowered> lowered;
  if (const auto* conv = op_as<Conv>(op.product.get())) lowered = lower(*conv, x, filter, y);
  if (const auto* conv = op_as<ConvTranspose>(op.product.get())) lowered = lower(*conv, x, filter, y);
  if (const auto* product = op_as<MatMul>(op.product.get())) lowered = lower(*product, x, filter, y);
  if (!lowered) return std::nullopt;

  IntegerConvolution& conv = lowered->conv;
  auto zero_points = zero_points_by_output(in[kWeightsZeroPoint].value, filter, lowered->output_axes);
  if (!zero_points || (in.size() > kBias && !in[kBias].value)) return std::nullopt;
  conv.weights.zero_points = std::move(*zero_points);
  conv.weights.type = *weights;
  conv.input = *input;
  conv.result = *output;
  conv.requantisation = op.requantisation;
  if (in.size() > kBias) {
    conv.bias = in[kBias].value.ints();
    conv.bias.resize(conv.weights.outputs, int64_t{conv.bias[0]});
  }
  for (Lowered::Part& part : lowered->parts) {
    part.x *= bytes_of(conv.input);
    part.result *= bytes_of(conv.result);
  }
  return lowered;
}

class IntegerDepthwiseKernel final : public Kernel {
 public:
  IntegerDepthwiseKernel(const IntegerConvolution& conv, const Tensor& weights, int32_t zero_point)
      : layer_(conv, weights.data(), zero_point), zero_point_(zero_point) {}

  size_t scratch_bytes(int threads) const override { return layer_.scratch_bytes(threads); }
  void run(const Call& call) const override {
    layer_.run({call.in[kX].data(), zero_point_, call.out[0].mutable_data(), call.scratch, &call.session.threads});
  }

 private:
  kernels::IntegerDepthwise layer_;
  int32_t zero_point_;
};

class IntegerLayerKernel final : public Kernel {
 public:
  IntegerLayerKernel(Lowered lowered, const Tensor& weights, const Tensor& zero_point, WeightCache& cache)
      : layer_(lowered.conv), input_(lowered.conv.input), parts_(std::move(lowered.parts)) {
    if (!weights || parts_.size() > 1) return;
    panels_ = cache.get<IntegerPanels>(weights, layout_name(), [&] {
      auto panels = std::make_shared<IntegerPanels>(layer_.form());
      panels->pack(layer_.form(), weights.data() + parts_[0].weights);
      weights.release_pages();
      return panels;
    });
    if (!zero_point) return;
    zero_point_ = stored_value(input_, zero_point.data());
    layer_.find_starts(*panels_, zero_point_, starts_);
  }

  size_t scratch_bytes(int threads) const override { return layer_.scratch_bytes(threads); }

  std::unique_ptr<KernelState> make_state(Session& /*session*/) const override {
    if (!starts_.empty()) return nullptr;
    auto state = std::make_unique<Computed>();
    if (!panels_) state->panels.emplace(layer_.form());
    return state;
  }

  void run(const Call& call) const override {
    const std::byte* x = call.in[kX].data();
    std::byte* y = call.out[0].mutable_data();
    kernels::Threads* threads = &call.session.threads;
    if (!starts_.empty()) return layer_.run(*panels_, starts_, {x, zero_point_, y, call.scratch, threads});

    auto& [panels, starts] = *static_cast<Computed*>(call.state);
    const int32_t zero_point = stored_value(input_, call.in[kXZeroPoint].data());
    for (const Lowered::Part& part : parts_) {
      if (panels) panels->pack(layer_.form(), call.in[kWeights].data() + part.weights);
      const IntegerPanels& weights = panels ? *panels : *panels_;
      layer_.find_starts(weights, zero_point, starts);
      layer_.run(weights, starts, {x + part.x, zero_point, y + part.result, call.scratch, threads});
    }
  }

 private:
  // What only a run can tell.
  struct Computed : KernelState {
    std::optional<IntegerPanels> panels;
    std::vector<int32_t> starts;
  };

  std::string layout_name() const {
    const IntegerPanels::Form& form = layer_.form();
    const kernels::WeightLayout& layout = form.layout;
    Ints numbers = {int64_t(form.isa),          form.dots_bytes,      int64_t(form.height),   int64_t(form.width),
                    int64_t(form.taps_per_run), int64_t(layout.type), int64_t(layout.inputs), int64_t(layout.outputs),
                    int64_t(layout.groups),     layout.y_stride,      layout.x_stride,        layout.input_stride,
                    layout.output_stride};
    numbers.insert(numbers.end(), layout.zero_points.begin(), layout.zero_points.end());
    return "integer" + to_string(numbers);
  }

  kernels::IntegerLayer layer_;
  kernels::Stored input_;
  std::vector<Lowered::Part> parts_;
  /// Null if the weights are packed in each run.
  std::shared_ptr<const IntegerPanels> panels_;
  /// Empty unless the zero point is constant too.
  std::vector<int32_t> starts_;
  int32_t zero_point_ = 0;
};

}  // namespace

std::unique_ptr<Kernel> kernel_for(const IntegerProduct& op, const Preparation& preparation) {
  std::optional<Lowered> lowered = lower(op, preparation.in, preparation.out[0]);
  if (!lowered) return nullptr;
  const Tensor &weights = preparation.in[kWeights].value, &zero_point = preparation.in[kXZeroPoint].value;
  if (weights && zero_point && op_as<Conv>(op.product.get()) && kernels::IntegerDepthwise::supports(lowered->conv))
    return std::make_unique<IntegerDepthwiseKernel>(lowered->conv, weights, int32_t(zero_point.ints()[0]));
  if (!kernels::IntegerLayer::supports(lowered->conv)) return nullptr;
  return std::make_unique<IntegerLayerKernel>(std::move(*lowered), weights, zero_point, preparation.weights);
}

}  // namespace tract::ops
