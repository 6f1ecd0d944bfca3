#pragma once

#include <cstdint>
#include <span>

#include "core/kernels/conv/part.h"

namespace tract::kernels {

/// How one output pixel of a convolution is computed.
enum class Route : uint8_t {
  Tiled,   ///< by Winograd's method
  Direct,  ///< as the plain sum over its window
  Zeros,   ///< the same, but once for all such pixels, whose windows hold only zeros
};

/// Computes the output pixels that are not `Tiled`, and leaves the others alone.
///
/// Most runs have none, so it stores no weights. A run packs them into its scratch memory when it needs them.
class PickedWindows {
 public:
  explicit PickedWindows(ConvPart part);

  size_t scratch_floats(size_t workers) const { return workers * (packing_floats_ + rows_floats_ + sums_floats_); }
  /// There is a route for each output pixel, or none at all.
  void run(const LayerRun& run, std::span<const Route> routes) const;

 private:
  struct Task;

  template <class Visit>
  void for_each_stretch(const Task& task, Route route, Visit visit) const;
  Block block_of(Interval pixels, Interval columns) const;
  void gather(const Pixels& input, size_t pixel, float* row) const;
  void write(const Task& task, const Block& block, Pixels sums) const;
  void run_panels(const Task& task, Interval panels) const;

  ConvPart part_;
  const PackedTaps& weights_;
  size_t panels_per_packing_;
  size_t packing_floats_;
  size_t rows_floats_;
  size_t sums_floats_;
};

}  // namespace tract::kernels
