#pragma once

#include <optional>

#include "core/kernels/conv/window_rows.h"
#include "core/kernels/narrow_product.h"

namespace tract::kernels {

/// A convolution as one matrix product, whose rows are the windows of the input, read where they lie.
class DirectConv final : public Layer {
 public:
  DirectConv(ConvPart part, size_t input_stride);

  size_t scratch_floats(size_t workers) const override;
  void run(const LayerRun& run) const override;

  /// An estimate, in cycles.
  static size_t cost(const ConvPart& part);

 private:
  struct Task;

  void run_task(const Task& task, Interval rows, Interval panels) const;
  void multiply_rows(const Task& task, Interval rows, const Panels& weights, const float* cross_sums,
                     size_t channel) const;
  bool uses_inner_products(const float* image, bool weights_are_stored) const;
  const float* cross_sums_of(const Task& task, const Panels& weights, size_t column) const;
  size_t worker_floats() const {
    return packing_floats_ + survey_floats_ + rows_floats_ + std::max(sparse_floats_, inner_product_floats_);
  }

  ConvPart part_;
  PackedTaps& weights_;
  std::optional<NarrowMatrix> narrow_;  ///< if set, it stands in for those
  bool first_run_packs_;
  WindowRows rows_;
  size_t cycles_;

  size_t block_rows_;
  bool prefetch_;
  size_t panels_per_packing_;
  size_t packing_floats_ = 0;
  size_t rows_floats_ = 0;
  size_t sparse_floats_ = 0;

  // All 0 unless Winograd's inner product pays.
  size_t inner_product_rows_ = 0;
  size_t inner_product_floats_ = 0;
  size_t survey_floats_ = 0;
};

}  // namespace tract::kernels
