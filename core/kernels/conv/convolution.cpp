#include "core/kernels/conv/convolution.h"

#include <numeric>
#include <utility>

#include "core/kernels/conv/depthwise.h"
#include "core/kernels/conv/direct.h"
#include "core/kernels/conv/one_row.h"
#include "core/kernels/conv/scaled_conv.h"
#include "core/kernels/conv/winograd.h"

namespace tract::kernels {
namespace {

/// Layers that each write a part of one output.
class Parts final : public Layer {
 public:
  void add(std::unique_ptr<Layer> part) { parts_.push_back(std::move(part)); }

  size_t scratch_floats(size_t workers) const override {
    size_t floats = 0;
    for (const auto& part : parts_) floats = std::max(floats, part->scratch_floats(workers));
    return floats;
  }

  void run(const LayerRun& run) const override {
    for (const auto& part : parts_) part->run(run);
  }

 private:
  std::vector<std::unique_ptr<Layer>> parts_;
};

std::unique_ptr<Layer> prepare_part(const ConvPart& part, const Convolution& conv) {
  if (conv.precision != Precision::F32 && part.taps.inputs() != 0)
    return std::make_unique<ScaledConv>(part, conv.precision);
  if (OneRow::covers(part)) return std::make_unique<OneRow>(part);
  if (const auto points = WinogradConv::choose(part)) return std::make_unique<WinogradConv>(part, *points);
  return std::make_unique<DirectConv>(part, conv.input_stride);
}

/// The outputs of a transposed convolution that are `phase` modulo its stride, as an ordinary convolution.
struct Phase {
  Phase(const WindowAxis& whole, size_t phase) {
    const size_t common = std::gcd(whole.stride, whole.dilation);
    tap_step = static_cast<ptrdiff_t>(whole.stride / common);
    axis = {.input = whole.input, .output = divide_up(whole.output - phase, whole.stride), .kernel = 0};
    axis.dilation = whole.dilation / common;
    for (size_t tap = 0; tap < whole.kernel; ++tap) {
      const ptrdiff_t shift = static_cast<ptrdiff_t>(tap * whole.dilation - phase) - whole.pad;
      if (shift % static_cast<ptrdiff_t>(whole.stride) != 0) continue;
      ++axis.kernel;
      last_tap = tap;
      axis.pad = shift / static_cast<ptrdiff_t>(whole.stride);
    }
  }

  WindowAxis axis;  ///< its taps are the whole's from `last_tap` backwards
  size_t last_tap = 0;
  ptrdiff_t tap_step;
};

ConvPart phase_of(ConvPart part, size_t row, size_t column) {
  const WindowGeometry whole = part.window;
  const Phase y(whole.y, row);
  const Phase x(whole.x, column);
  part.window = {whole.batch, y.axis, x.axis};
  part.taps = {part.taps.at(y.last_tap, x.last_tap), y.axis.kernel, x.axis.kernel, -y.tap_step * part.taps.y_stride,
               -x.tap_step * part.taps.x_stride};
  if (y.axis.kernel == 0 || x.axis.kernel == 0) {
    // No input reaches these outputs: they are an empty sum, plus the bias.
    part.taps = Taps::dense(nullptr, 1, 1, 0, part.taps.outputs());
    part.window.y = {.input = y.axis.output, .output = y.axis.output};
    part.window.x = {.input = x.axis.output, .output = x.axis.output};
  }
  part.first_pixel = row * whole.x.output + column;
  part.row_step *= whole.y.stride;
  part.column_step = whole.x.stride;
  return part;
}

}  // namespace

ConvPart whole_of(const Convolution& conv) {
  return {.filter = conv.filter,
          .epilogue = std::make_shared<const Epilogue>(with_repeated_constants(conv.epilogue)),
          .taps = conv.filter->taps(),
          .window = conv.window,
          .image_step = conv.window.y.output * conv.window.x.output,
          .row_step = conv.window.x.output};
}

bool is_faster_in(Precision precision, const Taps& taps, const WindowGeometry& window) {
  const ConvPart part = {.taps = taps, .window = window};
  const std::optional<Points> points = WinogradConv::choose(part);
  const double in_f32 = points ? WinogradConv::cost(part, *points) : static_cast<double>(DirectConv::cost(part));
  return static_cast<double>(ScaledConv::cost(part, precision)) < tuning::kScaledMargin * in_f32;
}

std::unique_ptr<Layer> prepare_convolution(const Convolution& conv) {
  ConvPart part = whole_of(conv);
  if (conv.groups == 1) return prepare_part(part, conv);
  if (part.taps.inputs() == 1) return std::make_unique<Depthwise>(conv);
  auto parts = std::make_unique<Parts>();
  const size_t outputs = part.taps.outputs() / conv.groups;
  for (size_t group = 0; group < conv.groups; ++group) {
    part.input_channel = group * part.taps.inputs();
    part.output_channel = group * outputs;
    part.taps.first = conv.filter->taps().first.slice({group * outputs, (group + 1) * outputs});
    parts->add(prepare_part(part, conv));
  }
  return parts;
}

std::unique_ptr<Layer> prepare_transposed_convolution(const Convolution& conv) {
  const ConvPart whole = whole_of(conv);
  auto parts = std::make_unique<Parts>();
  for (size_t row = 0; row < std::min(conv.window.y.stride, conv.window.y.output); ++row) {
    for (size_t column = 0; column < std::min(conv.window.x.stride, conv.window.x.output); ++column) {
      parts->add(prepare_part(phase_of(whole, row, column), conv));
    }
  }
  return parts;
}

}  // namespace tract::kernels
