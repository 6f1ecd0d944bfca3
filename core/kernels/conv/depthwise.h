#pragma once

#include "core/kernels/conv/convolution.h"
#include "core/kernels/conv/depthwise_line.h"

namespace tract::kernels {

/// A convolution whose groups have one input channel each.
class Depthwise final : public Layer {
 public:
  explicit Depthwise(const Convolution& conv);

  size_t scratch_floats(size_t workers) const override;
  void run(const LayerRun& run) const override;

  Destination destination(float* data, size_t stride, std::span<const Pixels> operands) const;

  /// The lines of the input that output line `y` reads.
  Interval lines_under(size_t y) const;

  /// Computes output line `y` into `to`, from `pixel` on. `input` starts at the first of the lines under it.
  /// If the lines are in a `ring`, they go on from its end at its start.
  void run_line(size_t y, Pixels input, const Destination& to, size_t pixel, std::span<const float> ring = {}) const;

  size_t cycles() const;

 private:
  void run_lines(Interval lines, Interval channels, Pixels input, const Destination& to) const;
  void filter_line(size_t y, Interval channels, Pixels input, const Destination& to, size_t pixel,
                   std::span<const float> ring) const;
  Pixels repeat_channels(const LayerRun& run) const;
  void convolve_side_by_side(const DepthwiseLine& line) const;

  Isa isa_ = current_isa();
  WindowGeometry window_;
  Epilogue epilogue_;
  size_t channels_;
  size_t multiplier_;
  AlignedFloats weights_;  ///< the bias, then each tap

  // Where the channels do not fill a vector, several neighbouring pixels are taken as one.
  size_t pixels_as_one_ = 1;
  Interval unpadded_;  ///< the outputs of a line whose windows meet no padding
  AlignedFloats repeated_weights_;
};

}  // namespace tract::kernels
