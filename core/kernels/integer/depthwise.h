#pragma once

#include "core/kernels/integer/convolution.h"
#include "core/kernels/integer/requantiser.h"
#include "core/kernels/integer/staging.h"

namespace tract::kernels {

/// A depthwise convolution from bytes to bytes, with one output for each input channel. It takes a staged row as one
/// long vector, so any number of channels fills the lanes.
class IntegerDepthwise {
 public:
  /// A few pixels of the output, by their offsets in a band.
  struct Line {
    uint32_t staged, output, length;
  };

  static bool supports(const IntegerConvolution& conv);

  /// The input's zero point is part of the packed weights.
  IntegerDepthwise(const IntegerConvolution& conv, const std::byte* weights, int32_t zero_point);

  size_t scratch_bytes(size_t workers) const { return workers * worker_bytes_; }
  void run(const IntegerRun& run) const;

 private:
  void pack(const IntegerConvolution& conv, const std::byte* weights, int32_t zero_point);

  bool dots_bytes_;
  Staging staging_;
  size_t line_pixels_;
  Requantiser requantiser_;
  size_t band_rows_ = 0, worker_bytes_ = 0;
  std::vector<Line> lines_;
  /// An even number of offsets: the taps go in pairs.
  std::vector<uint32_t> taps_;
  /// For each block of a line: four vectors to start the sums with, and four of weights for each pair of taps.
  AlignedBytes packed_;
};

}  // namespace tract::kernels
