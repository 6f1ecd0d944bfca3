#pragma once

// How Winograd's method cuts one axis of a convolution into tiles.

#include <vector>

#include "core/kernels/conv/layer.h"

namespace tract::kernels::winograd {

/// Its outputs, and its inputs, lie a dilation apart.
struct Tile {
  size_t first_output;
  size_t kept;         ///< how many outputs it has, which is fewer at the end of the axis
  size_t first_input;  ///< that is present
  Interval present;    ///< which of its inputs are not padding
};

/// Of a whole tile. One point stands for no transform.
inline size_t tile_outputs(const WindowAxis& axis, size_t points) { return points == 1 ? 1 : points - axis.kernel + 1; }

/// With dilation, a tile takes every d-th output, so each of the d phases has tiles of its own.
inline size_t count_tiles(const WindowAxis& axis, size_t points) {
  const size_t outputs = tile_outputs(axis, points);
  const size_t shorter = axis.output / axis.dilation;
  const size_t longer_phases = axis.output % axis.dilation;
  return longer_phases * divide_up(shorter + 1, outputs) +
         (axis.dilation - longer_phases) * divide_up(shorter, outputs);
}

/// In the order of their first outputs.
inline std::vector<Tile> tiles_of(const WindowAxis& axis, size_t points) {
  const size_t outputs = tile_outputs(axis, points);
  std::vector<Tile> tiles;
  tiles.reserve(count_tiles(axis, points));
  for (size_t start = 0; start < axis.output; start += outputs * axis.dilation) {
    for (size_t first = start; first < std::min(start + axis.dilation, axis.output); ++first) {
      const size_t kept = std::min(outputs, divide_up(axis.output - first, axis.dilation));
      const Interval present = axis.inside(axis.first_input(first), kept + axis.kernel - 1);
      const size_t first_input = present.size() == 0 ? 0 : axis.first_input(first) + present.begin * axis.dilation;
      tiles.push_back({first, kept, first_input, present});
    }
  }
  return tiles;
}

}  // namespace tract::kernels::winograd
