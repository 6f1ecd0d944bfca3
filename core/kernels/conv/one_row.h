#pragma once

#include <atomic>

#include "core/kernels/conv/part.h"

namespace tract::kernels {

/// One row times a matrix: a dense layer on a single sample. Its time is that of loading the weights, so it leaves
/// out those that meet a zero.
class OneRow final : public Layer {
 public:
  static bool covers(const ConvPart& part);
  explicit OneRow(ConvPart part);

  size_t scratch_floats(size_t workers) const override { return row_floats_ + workers * packing_floats_; }
  void run(const LayerRun& run) const override;

 private:
  ConvPart part_;
  PackedTaps& weights_;
  Product product_;
  size_t row_floats_;
  size_t panels_per_packing_ = 0;
  size_t packing_floats_ = 0;
  mutable std::atomic<bool> went_backwards_ = false;
};

}  // namespace tract::kernels
