#include "core/kernels/conv/depthwise.h"

#include <cstring>

#include "core/kernels/conv/row_passes.h"
#include "core/kernels/tuning.h"

namespace tract::kernels {

Depthwise::Depthwise(const Convolution& conv)
    : window_(conv.window),
      epilogue_(with_repeated_constants(conv.epilogue)),
      channels_(conv.filter->taps().outputs()),
      multiplier_(channels_ / conv.groups),
      weights_((1 + window_.y.kernel * window_.x.kernel) * channels_) {
  const Filter& filter = *conv.filter;
  float* to = weights_.data();
  for (size_t channel = 0; channel < channels_; ++channel) to[channel] = filter.bias(0) ? *filter.bias(channel) : 0;
  for (size_t y = 0; y < window_.y.kernel; ++y) {
    for (size_t x = 0; x < window_.x.kernel; ++x) {
      to += channels_;
      std::memcpy(to, filter.taps().at(y, x).data, channels_ * sizeof(float));
      if (filter.scale(0) != nullptr) scale_pixels(isa_, {to, 0}, 1, channels_, filter.scale(0), to);
    }
  }

  const WindowAxis& x = window_.x;
  const size_t lanes = PanelLayout(0, 0, isa_).lanes, span = (x.kernel - 1) * x.dilation + 1;
  if (channels_ >= lanes || x.stride != 1 || x.input < span) return;
  unpadded_ = WindowAxis{.input = x.input - span + 1}.inside(-x.pad, x.output);
  if (unpadded_.size() < lanes) return;
  pixels_as_one_ = unpadded_.size() < 8 * lanes ? lanes : 4 * lanes;
  const size_t rows = 1 + window_.y.kernel * x.kernel;
  repeated_weights_ = AlignedFloats(rows * pixels_as_one_ * channels_);
  for (size_t i = 0; i < rows * pixels_as_one_; ++i)
    std::copy_n(weights_.data() + i / pixels_as_one_ * channels_, channels_, repeated_weights_.data() + i * channels_);
}

size_t Depthwise::scratch_floats(size_t) const { return multiplier_ == 1 ? 0 : window_.input_pixels() * channels_; }

size_t Depthwise::cycles() const {
  const size_t vectors = divide_up(channels_, PanelLayout(0, 0, isa_).lanes);
  return window_.output_pixels() * vectors * (4 + window_.y.kernel * window_.x.kernel) / 2;
}

Destination Depthwise::destination(float* data, size_t stride, std::span<const Pixels> operands) const {
  return {data, stride, epilogue_, operands, Destination::InRegisters::Clamp};
}

Interval Depthwise::lines_under(size_t y) const {
  const WindowAxis& axis = window_.y;
  const Interval taps = axis.inside(axis.first_input(y), axis.kernel);
  if (taps.size() == 0) return {};
  return {axis.first_input(y) + taps.begin * axis.dilation, axis.first_input(y) + (taps.end - 1) * axis.dilation + 1};
}

void Depthwise::run_line(size_t y, Pixels input, const Destination& to, size_t pixel,
                         std::span<const float> ring) const {
  filter_line(y, {0, channels_}, input, to, pixel, ring);
  to.finish({pixel, 1, window_.x.output, {0, channels_}});
}

void Depthwise::filter_line(size_t y, Interval channels, Pixels input, const Destination& to, size_t pixel,
                            std::span<const float> ring) const {
  const Interval taps = window_.y.inside(window_.y.first_input(y), window_.y.kernel);
  const DepthwiseLine line = {.x = window_.x,
                              .channels = channels,
                              .all_channels = channels_,
                              .input = input,
                              .line_stride = window_.y.dilation * window_.x.input * input.stride,
                              .lines = taps.size(),
                              .ring = ring,
                              .weights = weights_.data() + (1 + taps.begin * window_.x.kernel) * channels_,
                              .bias = weights_.data(),
                              .output = to.at(pixel, 0),
                              .output_stride = to.stride,
                              .min = to.min,
                              .max = to.max};
  const bool is_dense = channels.size() == channels_ && input.stride == channels_ && to.stride == channels_;
  pixels_as_one_ > 1 && is_dense ? convolve_side_by_side(line) : convolve_line(isa_, line);
}

void Depthwise::convolve_side_by_side(const DepthwiseLine& line) const {
  const auto convolve = [&](DepthwiseLine part, size_t first, size_t count) {
    part.x.pad -= static_cast<ptrdiff_t>(first);
    part.x.output = count;
    part.output += first * channels_;
    if (count > 0) convolve_line(isa_, part);
  };
  convolve(line, 0, unpadded_.begin);
  convolve(line, unpadded_.end, line.x.output - unpadded_.end);

  DepthwiseLine wide = line;
  wide.x.stride = pixels_as_one_;
  wide.all_channels = wide.output_stride = wide.channels.end = pixels_as_one_ * channels_;
  wide.bias = repeated_weights_.data();
  wide.weights = wide.bias + (line.weights - line.bias) * pixels_as_one_;
  convolve(wide, unpadded_.begin, unpadded_.size() / pixels_as_one_);
  if (unpadded_.size() % pixels_as_one_ != 0) convolve(wide, unpadded_.end - pixels_as_one_, 1);
}

Pixels Depthwise::repeat_channels(const LayerRun& run) const {
  float* to = run.scratch;
  for (size_t pixel = 0; pixel < window_.input_pixels(); ++pixel) {
    const float* from = run.input.at(pixel, 0);
    for (const float* end = to + channels_; to < end; ++from) to = std::fill_n(to, multiplier_, *from);
  }
  return {run.scratch, channels_};
}

void Depthwise::run_lines(Interval lines, Interval channels, Pixels input, const Destination& to) const {
  const size_t line_bytes = window_.x.input * channels.size() * sizeof(float);
  const bool is_sliced =
      channels.size() >= 2 * tuning::kDepthwiseSliceChannels && (window_.y.kernel + 1) * line_bytes > cache_sizes().l1;
  const size_t slices = is_sliced ? divide_up(channels.size(), tuning::kDepthwiseSliceChannels) : 1;
  const size_t band = is_sliced ? std::max<size_t>(tuning::kDepthwiseBandOfL2.of(cache_sizes().l2) / line_bytes, 1) : 1;
  const size_t whole = channels.size() / kLineFloats * kLineFloats;
  for (size_t first = lines.begin; first < lines.end; first += band) {
    const size_t end = std::min(first + band, lines.end);
    for (size_t slice = 0; slice < slices; ++slice) {
      const Interval part = part_of(whole, slice, slices, kLineFloats);
      const Interval some = {channels.begin + part.begin,
                             slice + 1 == slices ? channels.end : channels.begin + part.end};
      for (size_t line = first; line < end; ++line) {
        const size_t y = line % window_.y.output;
        const size_t first_line = line / window_.y.output * window_.y.input + lines_under(y).begin;
        filter_line(y, some, {input.at(first_line * window_.x.input, 0), input.stride}, to, line * window_.x.output,
                    {});
      }
    }
    to.finish({first * window_.x.output, 1, (end - first) * window_.x.output, channels});
  }
}

void Depthwise::run(const LayerRun& run) const {
  const Pixels input = multiplier_ == 1 ? run.input : repeat_channels(run);
  const Destination to = destination(run.output, run.output_stride, run.operands);
  const size_t lines = window_.batch * window_.y.output;
  // Cut as the pointwise layers around it are, so that each worker reads what it has just written.
  const bool by_channels =
      cuts_channels(window_.input_pixels(), channels_, run.workers()) && channels_ >= 2 * kLineFloats * run.workers();
  const size_t parts = by_channels ? run.workers() : lines;
  const size_t tasks = run.workers() == 1 ? 1 : task_count(cycles(), parts, run.workers());
  run.for_each(tasks, [&](size_t task, int) {
    const Interval mine = by_channels ? Interval{0, lines} : part_of(lines, task, tasks);
    Interval channels = {0, channels_};
    if (by_channels) channels = part_of(channels_ / kLineFloats * kLineFloats, task, tasks, kLineFloats);
    if (task + 1 == tasks) channels.end = channels_;
    run_lines(mine, channels, input, to);
  });
}

}  // namespace tract::kernels
