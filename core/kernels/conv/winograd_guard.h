#pragma once

// Winograd's method mixes the windows of a tile, so each output has a rounding error in proportion to the norm of the
// whole tile. This keeps the method from the filters and the windows that would be the worse for it.

#include <span>
#include <vector>

#include "core/base/function_ref.h"
#include "core/kernels/conv/picked_windows.h"
#include "core/kernels/conv/winograd_tiles.h"

namespace tract::kernels {

/// False if some output channel has weights whose plain sums are often exact (whole numbers, short binary fractions, or
/// only a few distinct magnitudes, as in a box or binarised filter), or many zeros, as a masked or pruned filter has.
bool suits_winograd(const Taps& taps);

/// The share of its tile's energy (the sum of squares) that a window must hold for the tile to give it accurately.
/// `depth` is that of each point's product.
double min_window_share(Points points, size_t depth);

/// Compares the energy of each window of an input with that of its tile.
class WinogradGuard {
 public:
  /// `tiled_share` is the time that the tiles take, over that of computing every window directly.
  WinogradGuard(const WindowGeometry& window, Points points, size_t channels, double tiled_share);

  /// The start of the scratch memory, which holds the routes. What follows is free between the calls below.
  size_t route_floats() const { return round_up(divide_up(window_.output_pixels(), sizeof(float)), kLineFloats); }
  size_t scratch_floats(size_t workers) const { return route_floats() + energy_floats_ + workers * 2 * line_floats_; }

  /// Calls `run_tiles` unless too few of its results would be kept. That returns false if it met a NaN or an infinity,
  /// which the transforms spread. Gives the routes for `PickedWindows`, or none if the tiles have done everything.
  std::span<const Route> run(Pixels input, float* scratch, Threads* threads, FunctionRef<bool()> run_tiles) const;

 private:
  void measure(Pixels input, Interval positions, float* energies) const;
  size_t route_windows(const float* energies, size_t tile_row, float* scratch, Route* routes) const;

  Isa isa_ = current_isa();
  WindowGeometry window_;
  size_t channels_;
  double tiled_share_;
  float min_share_;
  std::vector<winograd::Tile> y_tiles_;
  std::vector<winograd::Tile> x_tiles_;

  // A line of energies has a position for each pixel that the windows read, padding included.
  size_t positions_;
  Interval present_;
  size_t line_floats_;
  size_t energy_floats_;
};

}  // namespace tract::kernels
