#pragma once

#include <atomic>
#include <mutex>

#include "core/kernels/conv/byte_weights.h"
#include "core/kernels/conv/part.h"

namespace tract::kernels {

/// One row times a matrix: a dense layer on a single sample. Its time is that of loading the weights, so it leaves
/// out those that meet a zero, and reads bytes where those give the same floats.
class OneRow final : public Layer {
 public:
  static bool covers(const ConvPart& part);
  explicit OneRow(ConvPart part);

  size_t scratch_floats(size_t workers) const override { return row_floats_ + workers * packing_floats_; }
  void run(const LayerRun& run) const override;

 private:
  /// Null for weights that have no such form, or are too few for it to matter. They must be stored.
  const ByteWeights* byte_weights() const;

  ConvPart part_;
  PackedTaps& weights_;
  Product product_;
  size_t row_floats_;
  size_t panels_per_packing_ = 0;
  size_t packing_floats_ = 0;
  mutable std::atomic<bool> went_backwards_ = false;
  mutable std::once_flag has_sought_bytes_;
  mutable std::optional<ByteWeights> bytes_;
};

}  // namespace tract::kernels
