#pragma once

#include <optional>
#include <vector>

#include "core/kernels/conv/winograd_guard.h"
#include "core/kernels/conv/winograd_transforms.h"

namespace tract::kernels {

/// A convolution of stride 1 with fewer multiplications. The image is cut into tiles, each tile is transformed into
/// points, each point has a matrix product of its own, and the results are transformed back.
///
/// A `WinogradGuard` picks the windows that are computed directly instead.
class WinogradConv final : public Layer {
 public:
  /// An axis has more points than taps, or one point for no transform, which `x` may have only with one tap.
  /// There are at most 48 points in all.
  WinogradConv(ConvPart part, Points points);

  size_t scratch_floats(size_t workers) const override;
  void run(const LayerRun& run) const override;

  /// The fastest transform that is accurate enough, if it is faster than none.
  static std::optional<Points> choose(const ConvPart& part);
  /// An estimate, in cycles.
  static double cost(const ConvPart& part, Points points);

 private:
  struct TiledAxis {
    TiledAxis(const WindowAxis& axis, size_t points, Isa isa);

    size_t points;
    size_t outputs;
    winograd::Transforms transforms;
    std::vector<winograd::Tile> tiles;
  };
  struct Task;

  template <class Visit>
  void for_each_tile(Interval tiles, Visit visit) const;
  void transform_inputs(const Pixels& input, Interval tiles, float* points) const;
  bool multiply_block(const Task& task, Interval tiles, Interval panels) const;
  bool transform_outputs(const Task& task, Interval tiles, Interval columns) const;
  bool run_tiles(const LayerRun& run) const;
  size_t worker_floats() const;
  size_t work_floats(size_t workers) const;

  ConvPart part_;
  PackedTaps& weights_;
  TiledAxis y_;
  TiledAxis x_;
  size_t tiles_;
  size_t cycles_;
  WinogradGuard guard_;
  PickedWindows picked_;

  // A block of tiles is held as [tile][point][channel] before the products, and as [point][tile][channel] after.
  size_t block_tiles_;
  std::vector<size_t> line_offsets_;  ///< within a tile, of the lines that are not transformed
  size_t input_tile_stride_;
  size_t input_point_stride_;
  size_t panels_per_group_;
  size_t result_tile_stride_;
  size_t result_point_stride_;
  size_t packing_floats_ = 0;
};

}  // namespace tract::kernels
