#pragma once

#include "core/kernels/conv/window_rows.h"
#include "core/kernels/scaled/scaled_weights.h"

namespace tract::kernels {

/// A convolution or dense layer as one block-scaled product. Each input pixel is rounded once, for all its windows.
class ScaledConv final : public Layer {
 public:
  /// The weights must be finite.
  ScaledConv(ConvPart part, Precision precision);

  size_t scratch_floats(size_t workers) const override;
  void run(const LayerRun& run) const override;

  /// An estimate, in cycles.
  static size_t cost(const ConvPart& part, Precision precision);

 private:
  struct Task;

  bool rounds_in_passing(size_t workers) const;
  bool round_rows(const LayerRun& run, Interval rows, float* to, float* scratch) const;
  void multiply_rows(const Task& task, Product block, Interval rows, Interval panels) const;
  void redo_in_f32(const LayerRun& run, const Product& product, size_t first_row, Interval columns) const;
  size_t worker_floats() const { return rounded_floats_ + scaled_floats_; }

  ConvPart part_;
  BlockFormat format_;
  ScaledPanels weights_;
  WindowRows rows_;
  bool is_pointwise_;
  bool has_large_weights_;
  size_t cycles_;
  size_t block_rows_;
  size_t panels_per_epilogue_;
  size_t rounded_floats_ = 0;  ///< for a block of rows
  size_t scaled_floats_ = 0;   ///< the same before they are rounded, times the run's `input_scale`
};

}  // namespace tract::kernels
