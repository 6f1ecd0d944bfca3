// Depthwise convolution, vectorised across channels. A strip of neighbouring outputs is summed in registers, so
// that each input is loaded once for all the taps that use it.

#include "core/kernels/conv/depthwise_line.h"

#include <cstdint>

#include "core/kernels/dispatch.h"

#define HWY_TARGET_INCLUDE "core/kernels/conv/depthwise_line.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/math-inl.h"
#include "core/kernels/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {
namespace {

using namespace lanes;

constexpr size_t kWidestStrip = 8;

/// `count` outputs from `first` on, a dilation apart. There is at least a vector of channels.
template <size_t Kernel, size_t Stride, size_t Width>
void convolve_strip(const DepthwiseLine& line, size_t first, size_t count) {
  constexpr size_t kInputs = (Width - 1) * Stride + Kernel;
  const Interval inside = line.x.inside(line.x.first_input(first), (count - 1) * Stride + Kernel);
  const uint32_t present = (1U << inside.end) - (1U << inside.begin);
  const Interval channels = line.channels;
  const size_t tap_step = line.all_channels;
  const size_t input_step = line.input.stride * line.x.dilation;
  const size_t output_step = line.output_stride * line.x.dilation;
  const size_t first_present = present == 0 ? 0 : line.x.first_input(first) + inside.begin * line.x.dilation;
  const float* first_input = line.input.at(first_present, 0);
  float* first_output = line.output + first * line.output_stride;

  for (size_t next = channels.begin; next < channels.end; next += kLanes) {
    // The last vector overlaps the one before, rather than reach past the end.
    const size_t channel = std::min(next, channels.end - kLanes);
    Vector sums[Width];
    TRACT_UNROLL for (size_t i = 0; i < Width; ++i) sums[i] = splat(0);
    const float* weight = line.weights + channel;
    const float* input_line = first_input + channel;
    for (size_t y = line.lines; y > 0; --y, input_line = line.below(input_line)) {
      Vector weights[Kernel];
      TRACT_UNROLL for (size_t tap = 0; tap < Kernel; ++tap, weight += tap_step) weights[tap] = load(weight);
      const float* input = input_line;
      TRACT_UNROLL for (size_t i = 0; i < kInputs; ++i) {
        if (HWY_UNLIKELY((present >> i & 1) == 0)) continue;
        const Vector value = load(input);
        input += input_step;
        TRACT_UNROLL for (size_t tap = i % Stride; tap < Kernel; tap += Stride) {
          const size_t output = (i - tap) / Stride;
          if (i >= tap && output < Width) sums[output] = hn::MulAdd(value, weights[tap], sums[output]);
        }
      }
    }
    const Vector bias = load(line.bias + channel);
    const Vector min = splat(line.min);
    const Vector max = splat(line.max);
    float* output = first_output + channel;
    TRACT_UNROLL for (size_t i = 0; i < Width; ++i, output += output_step) {
      store(math::clamp(hn::Add(sums[i], bias), min, max), output);
      if (i + 1 == count) break;
    }
  }
}

template <size_t Kernel, size_t Stride>
void convolve_strips(const DepthwiseLine& line) {
  const size_t dilation = line.x.dilation;
  for (size_t phase = 0; phase < std::min(dilation, line.x.output); ++phase) {
    size_t first = phase;
    size_t left = dilation == 1 ? line.x.output : divide_up(line.x.output - phase, dilation);
    while (left > 0) {
      // The last two strips share what is left, so that neither is very short.
      const size_t count = left <= kWidestStrip ? left : std::min(kWidestStrip, (left + 1) / 2);
      if (count == 8) {
        convolve_strip<Kernel, Stride, 8>(line, first, count);
      } else if (count > 5) {
        convolve_strip<Kernel, Stride, 7>(line, first, count);
      } else {
        convolve_strip<Kernel, Stride, 5>(line, first, count);
      }
      first += count * dilation;
      left -= count;
    }
  }
}

/// Any window: one output at a time, with several vectors of channels in flight.
template <size_t Vectors>
HWY_INLINE void convolve_pixel(const DepthwiseLine& line, size_t pixel, Interval taps, size_t channel, size_t count) {
  const auto load_channels = [count](const float* from)
                                 HWY_ATTR { return Vectors == 1 ? load_first(from, count) : load(from); };
  Vector sums[Vectors];
  TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) sums[v] = splat(0);
  const float* input_line = line.input.data + channel;
  for (size_t y = 0; y < line.lines; ++y, input_line = line.below(input_line)) {
    for (size_t tap = taps.begin; tap < taps.end; ++tap) {
      const float* input = input_line + (line.x.first_input(pixel) + tap * line.x.dilation) * line.input.stride;
      const float* weight = line.weights + (y * line.x.kernel + tap) * line.all_channels + channel;
      TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) {
        sums[v] = hn::MulAdd(load_channels(input + v * kLanes), load_channels(weight + v * kLanes), sums[v]);
      }
    }
  }
  float* output = line.output + pixel * line.output_stride + channel;
  TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) {
    const Vector sum = hn::Add(sums[v], load_channels(line.bias + channel + v * kLanes));
    store_first(math::clamp(sum, splat(line.min), splat(line.max)), output + v * kLanes, count);
  }
}

void convolve_pixels(const DepthwiseLine& line) {
  for (size_t pixel = 0; pixel < line.x.output; ++pixel) {
    const Interval taps = line.x.inside(line.x.first_input(pixel), line.x.kernel);
    size_t channel = line.channels.begin;
    for (; channel + 4 * kLanes <= line.channels.end; channel += 4 * kLanes)
      convolve_pixel<4>(line, pixel, taps, channel, kLanes);
    for (; channel < line.channels.end; channel += kLanes) {
      convolve_pixel<1>(line, pixel, taps, channel, std::min(kLanes, line.channels.end - channel));
    }
  }
}

}  // namespace

void convolve_depthwise_line(const DepthwiseLine& line) {
  const WindowAxis& x = line.x;
  // The x86 baseline is there to be right, and does without the strips for the sake of a short build.
  if constexpr (HWY_TARGET != HWY_SSSE3) {
    if (line.channels.size() >= kLanes && x.output > 2) {
      if (x.stride == 1 && x.kernel == 3) return convolve_strips<3, 1>(line);
      if (x.stride == 1 && x.kernel == 5) return convolve_strips<5, 1>(line);
      if (x.stride == 1 && x.kernel == 7) return convolve_strips<7, 1>(line);
      if (x.stride == 2 && x.dilation == 1 && x.kernel == 3) return convolve_strips<3, 2>(line);
      if (x.stride == 2 && x.dilation == 1 && x.kernel == 5) return convolve_strips<5, 2>(line);
    }
  }
  convolve_pixels(line);
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {

void convolve_line(Isa isa, const DepthwiseLine& line) { TRACT_DISPATCH_TO(isa, convolve_depthwise_line)(line); }

}  // namespace tract::kernels
#endif
