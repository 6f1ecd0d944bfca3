#pragma once

#include <memory>
#include <vector>

#include "core/kernels/conv/winograd_guard.h"
#include "core/kernels/conv/winograd_transforms.h"

namespace tract::kernels {

/// tanh(signal(x)) * sigmoid(opening(x)) for two convolutions along one axis, the unit of a WaveNet. With few input
/// channels, Winograd's transforms cost as much as they save. Here the two share the input's transform, and the
/// results go from the products through the gate without leaving the L1 cache.
///
/// A `WinogradGuard` picks the windows that are computed directly instead.
class GatedConv {
 public:
  /// The two filters' transforms, with a vector of one beside a vector of the other.
  struct Weights {
    Weights(std::shared_ptr<const Filter> signal, std::shared_ptr<const Filter> opening, size_t points);

    std::shared_ptr<const Filter> signal;
    std::shared_ptr<const Filter> opening;
    size_t points;
    size_t inputs;
    size_t outputs;
    PanelLayout layout;
    AlignedFloats panels;
    std::vector<float> bias;
  };

  /// The points of the best transform, or 0 if two plain convolutions are as good.
  static size_t choose_points(const WindowAxis& time, const Taps& signal, const Taps& opening);

  GatedConv(std::shared_ptr<const Weights> weights, const WindowAxis& time, size_t sequences);

  size_t scratch_floats(size_t workers) const;
  void run(const float* x, float* y, float* scratch, Threads* threads) const;

  /// Outputs a dilation apart. Offsets are in floats.
  struct Tile {
    size_t place;  ///< of its first output, in `places_`
    size_t kept;
    size_t input;  ///< the first that is present
    Interval present;
  };

  /// Finishes some channels of some tiles.
  struct GatePass {
    std::span<const Tile> tiles;
    const float* results;  ///< [point][tile][`width`]
    size_t point_stride;
    size_t width;
    const float* bias;
    size_t channels;
    size_t outputs;  ///< of a whole tile
    float* sums;     ///< room for the outputs before the gate
    float* y;
    std::span<const size_t> places;
  };

 private:
  size_t worker_floats() const { return weights_->points * (points_stride_ + 2 * results_stride_); }
  size_t opening_floats() const { return round_up(places_.size() * weights_->outputs, kLineFloats); }
  /// False if they met a NaN or an infinity.
  bool run_tiles(const float* x, float* y, float* scratch, Threads* threads) const;
  bool run_block(const float* x, float* y, std::span<const Tile> tiles, float* scratch) const;

  std::shared_ptr<const Weights> weights_;
  WindowAxis time_;
  WinogradGuard guard_;
  PickedWindows picked_signal_;
  PickedWindows picked_opening_;
  std::vector<Tile> tiles_;
  std::vector<size_t> places_;  // where each output goes, tile by tile
  winograd::Transforms transforms_;
  bool (*gate_)(const GatePass&);
  size_t block_tiles_;
  size_t points_stride_;
  size_t results_stride_;
};

}  // namespace tract::kernels
