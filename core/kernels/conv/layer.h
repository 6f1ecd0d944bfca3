#pragma once

// What convolutions, products and pools have in common: NHWC images, a sliding window, and one way to be run.

#include <cstddef>
#include <span>

#include "core/kernels/conv/epilogue.h"
#include "core/kernels/sizes.h"
#include "core/kernels/split_work.h"
#include "core/kernels/tuning.h"

namespace tract::kernels {

/// Output `o` reads inputs `o * stride + tap * dilation - pad`. Those outside the input are padding.
struct WindowAxis {
  size_t input = 1;
  size_t output = 1;
  size_t kernel = 1;
  size_t stride = 1;
  size_t dilation = 1;
  ptrdiff_t pad = 0;

  ptrdiff_t first_input(size_t o) const { return static_cast<ptrdiff_t>(o * stride) - pad; }
  /// From the first input that is read to the last, padding included.
  size_t reach() const { return (output - 1) * stride + (kernel - 1) * dilation + 1; }
  bool is_padded() const { return pad > 0 || static_cast<ptrdiff_t>(reach()) - pad > static_cast<ptrdiff_t>(input); }
  bool is_identity() const { return kernel == 1 && (stride == 1 || output == 1) && pad == 0 && input == output; }

  /// Which of `count` positions, from `first` on and a dilation apart, lie inside the input.
  Interval inside(ptrdiff_t first, size_t count) const {
    const auto steps_over = [&](ptrdiff_t distance) -> size_t {
      return distance <= 0 ? 0 : std::min(count, dilation == 1 ? distance : divide_up(distance, dilation));
    };
    return {steps_over(-first), steps_over(static_cast<ptrdiff_t>(input) - first)};
  }
};

/// Sizes are at least 1. A matrix product is a window of one pixel over a row of pixels.
struct WindowGeometry {
  size_t batch = 1;
  WindowAxis y;
  WindowAxis x;

  size_t input_pixels() const { return batch * y.input * x.input; }
  size_t output_pixels() const { return batch * y.output * x.output; }
};

/// The memory of one run. Nothing that is read may overlap the output.
struct LayerRun {
  Pixels input;
  float* output = nullptr;
  size_t output_stride = 0;
  std::span<const Pixels> operands;  ///< of the epilogue
  float* scratch = nullptr;          ///< `scratch_floats(workers)`, starting on a cache line
  Threads* threads = nullptr;
  /// For convolutions with a window of one pixel: a factor for each image and input channel.
  const float* input_scale = nullptr;

  size_t workers() const { return threads == nullptr ? 1 : threads->available(); }

  template <class Body>
  void for_each(size_t tasks, Body&& body) const {
    if (tasks > 1 && threads != nullptr) return threads->for_each(tasks, body);
    for (size_t task = 0; task < tasks; ++task) body(task, 0);
  }
};

/// A kernel that is prepared for one shape. Runs may overlap in time, and give the same bits on any number of
/// threads. Only the run that stores the packed weights allocates; see `PackedTaps`.
class Layer {
 public:
  virtual ~Layer() = default;

  virtual size_t scratch_floats(size_t workers) const = 0;
  virtual void run(const LayerRun& run) const = 0;
};

/// Whether to share a layer out by its channels, not by its pixels. Pixels stay in the cache of the worker that made
/// them from layer to layer, but each worker must then read all the weights, which a few pixels do not repay.
inline bool cuts_channels(size_t pixels, size_t channels, size_t workers) {
  return channels > pixels && pixels < tuning::kMinPixelsPerWorker * workers;
}

}  // namespace tract::kernels
