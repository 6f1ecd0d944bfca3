#pragma once

#include <memory>
#include <optional>

#include "core/kernels/conv/depthwise.h"

namespace tract::kernels {

/// A depthwise convolution with a pointwise one before it, after it, or both, run line by line so that the wide
/// images between them never leave the L2 cache. Only the last of them may have operands in its epilogue.
class Bottleneck final : public Layer {
 public:
  /// The depthwise convolution has as many outputs as inputs.
  Bottleneck(const std::optional<Convolution>& expand, const Convolution& depthwise,
             const std::optional<Convolution>& project);

  size_t scratch_floats(size_t workers) const override { return workers * worker_floats(); }
  void run(const LayerRun& run) const override;

  /// Whether it pays to run a pointwise convolution with that many weights line by line, given the image that it
  /// shares with the depthwise one.
  static bool pays(size_t weights, size_t height, size_t width, size_t channels);

 private:
  void run_lines(const LayerRun& run, Interval lines, float* scratch) const;
  size_t worker_floats() const { return ring_floats_ + line_floats_ + pointwise_floats_; }

  WindowGeometry window_;
  size_t channels_;
  // The pointwise layers are prepared for a single line.
  std::unique_ptr<Layer> expand_;
  Depthwise depthwise_;
  std::unique_ptr<Layer> project_;
  size_t cycles_;
  size_t ring_lines_ = 0;  ///< the expanded lines that are kept, each in the slot of its number modulo this
  size_t ring_floats_ = 0;
  size_t line_floats_ = 0;
  size_t pointwise_floats_ = 0;
};

}  // namespace tract::kernels
