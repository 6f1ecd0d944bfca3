#pragma once

#include "core/kernels/integer/panels.h"
#include "core/kernels/integer/requantiser.h"
#include "core/kernels/integer/staging.h"
#include "core/kernels/integer/tiles.h"

namespace tract::kernels {

/// Any integer convolution or product. It stages a band of the image, sums a chunk of its pixels for a strip of the
/// outputs, and requantises those sums while they are in the cache.
class IntegerLayer {
 public:
  static bool supports(const IntegerConvolution& conv);

  explicit IntegerLayer(const IntegerConvolution& conv);

  const IntegerPanels::Form& form() const { return form_; }
  size_t scratch_bytes(size_t workers) const { return workers * worker_bytes_; }

  /// What each output's sums start from: the bias, less what the input's zero point adds.
  void find_starts(const IntegerPanels& weights, int32_t zero_point, std::vector<int32_t>& starts) const;
  void run(const IntegerPanels& weights, const std::vector<int32_t>& starts, const IntegerRun& run) const;

 private:
  class Worker;

  void lay_out_scratch();

  IntegerConvolution conv_;
  IntegerPanels::Form form_;
  Staging staging_;
  /// Absent if the sums are the results, or are requantised one by one in 64 bits.
  std::optional<Requantiser> requantiser_;
  /// A strip is a block of the outputs, or all of them.
  size_t strip_outputs_ = 0, strip_panels_ = 0;
  size_t band_rows_ = 0, chunk_pixels_ = 0;
  std::vector<uint32_t> pixels_, steps_;
  /// A worker's scratch memory starts with the staged band.
  size_t sums_offset_ = 0, corrections_offset_ = 0, totals_offset_ = 0, worker_bytes_ = 0;
  size_t pixel_cycles_ = 0, strips_ = 0;
};

}  // namespace tract::kernels
