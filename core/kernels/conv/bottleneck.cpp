#include "core/kernels/conv/bottleneck.h"

#include <array>

#include "core/kernels/tuning.h"

namespace tract::kernels {

Bottleneck::Bottleneck(const std::optional<Convolution>& expand, const Convolution& depthwise,
                       const std::optional<Convolution>& project)
    : window_(depthwise.window), channels_(depthwise.groups), depthwise_(depthwise), cycles_(depthwise_.cycles()) {
  const auto prepare_line = [&](Convolution conv, size_t width, size_t input_stride) {
    const Taps& taps = conv.filter->taps();
    cycles_ += conv.window.output_pixels() * PanelLayout(taps.inputs(), taps.outputs()).cycles_per_row();
    conv.window = {.x = {.input = width, .output = width}};
    conv.input_stride = input_stride;
    std::unique_ptr<Layer> layer = prepare_convolution(conv);
    pointwise_floats_ = std::max(pointwise_floats_, layer->scratch_floats(1));
    return layer;
  };
  if (expand) {
    expand_ = prepare_line(*expand, window_.x.input, expand->input_stride);
    ring_lines_ = std::min((window_.y.kernel - 1) * window_.y.dilation + 1, window_.y.input);
    ring_floats_ = round_up(ring_lines_ * window_.x.input * channels_, kLineFloats);
  }
  if (project) {
    project_ = prepare_line(*project, window_.x.output, channels_);
    line_floats_ = round_up(window_.x.output * channels_, kLineFloats);
  }
}

bool Bottleneck::pays(size_t weights, size_t height, size_t width, size_t channels) {
  const size_t l2_floats = cache_sizes().l2 / sizeof(float);
  return width >= tuning::kMinBottleneckWidth && height >= tuning::kMinBottleneckHeight &&
         weights <= tuning::kBottleneckWeightsOfL2.of(l2_floats) &&
         height * width * channels > tuning::kBottleneckImageOfL2.of(l2_floats);
}

void Bottleneck::run_lines(const LayerRun& run, Interval lines, float* scratch) const {
  const auto& [batch, y, x] = window_;
  float* ring = scratch;
  float* filtered = ring + ring_floats_;
  float* pointwise_scratch = filtered + line_floats_;
  const size_t ring_line = x.input * channels_;
  const Destination to = project_ ? depthwise_.destination(filtered, channels_, {})
                                  : depthwise_.destination(run.output, run.output_stride, run.operands);
  std::array<Pixels, kMaxOperands> operands;
  Interval held;  // the lines in the ring, counted over all images
  for (size_t line = lines.begin; line < lines.end; ++line) {
    const Interval under = depthwise_.lines_under(line % y.output);
    const size_t first = line / y.output * y.input + under.begin;
    const size_t pixel = line * x.output;
    if (expand_) {
      if (first < held.begin || first > held.end) held = {first, first};
      for (; held.end < first + under.size(); ++held.end) {
        expand_->run({.input = {run.input.at(held.end * x.input, 0), run.input.stride},
                      .output = ring + held.end % ring_lines_ * ring_line,
                      .output_stride = channels_,
                      .scratch = pointwise_scratch});
      }
      held.begin = std::max(held.begin + ring_lines_, held.end) - ring_lines_;
      depthwise_.run_line(line % y.output, {ring + first % ring_lines_ * ring_line, channels_}, to,
                          project_ ? 0 : pixel, {ring, ring_lines_ * ring_line});
    } else {
      depthwise_.run_line(line % y.output, {run.input.at(first * x.input, 0), run.input.stride}, to,
                          project_ ? 0 : pixel);
    }
    if (!project_) continue;
    for (size_t i = 0; i < run.operands.size(); ++i)
      operands[i] = {run.operands[i].at(pixel, 0), run.operands[i].stride};
    project_->run({.input = {filtered, channels_},
                   .output = run.output + pixel * run.output_stride,
                   .output_stride = run.output_stride,
                   .operands = operands,
                   .scratch = pointwise_scratch});
  }
}

void Bottleneck::run(const LayerRun& run) const {
  const size_t lines = window_.batch * window_.y.output;
  const size_t bands =
      std::max(lines / tuning::kBottleneckTaskLines, std::min(run.workers(), lines / tuning::kMinBottleneckTaskLines));
  const size_t tasks = task_count(cycles_, bands, run.workers());
  run.for_each(tasks, [&](size_t task, int worker) {
    run_lines(run, part_of(lines, task, tasks), run.scratch + worker * worker_floats());
  });
}

}  // namespace tract::kernels
