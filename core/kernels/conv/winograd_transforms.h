#pragma once

// Winograd's three transforms, along one axis and vectorised across channels. Two passes transform a 2-D tile.

#include <cstddef>
#include <limits>

#include "core/kernels/conv/filter.h"

namespace tract::kernels::winograd {

/// Element i of a line starts `line * line_stride + i * stride` floats from `data`.
template <class Float>
struct Lines {
  Float* data = nullptr;
  size_t stride = 0;
  size_t line_stride = 0;
};

/// Turns lines of inputs into lines of points. Writes whole vectors, and reads only `channels`.
struct InputPass {
  Lines<const float> from;  ///< from the first input that is present
  Lines<float> to;
  size_t lines = 1;
  size_t channels = 0;
  Interval present;  ///< the other inputs are zeros
};

/// Turns lines of points into lines of outputs. Reads whole vectors.
struct OutputPass {
  Lines<const float> from;
  Lines<float> to;
  size_t lines = 1;
  size_t channels = 0;
  size_t outputs = 0;  ///< that the points stand for
  size_t kept = 0;     ///< the first of them, which are stored

  // For the last pass only.
  const float* bias = nullptr;
  Lines<const float> addend;
  float min = -std::numeric_limits<float>::infinity();
  float max = std::numeric_limits<float>::infinity();
};

inline constexpr size_t kMaxSquarePoints = 6;

struct Transforms {
  void (*input)(const InputPass&) = nullptr;
  /// Writes whole vectors.
  void (*first_output)(const OutputPass&) = nullptr;
  /// Writes only `channels`. False if it met a NaN or an infinity.
  bool (*last_output)(const OutputPass&) = nullptr;

  // Both passes at once, in registers, for whole vectors of a square tile that lies inside the image. Null past
  // `kMaxSquarePoints`. The outputs are those of a 3 by 3 kernel.
  void (*square_input)(const InputPass&) = nullptr;
  bool (*square_output)(const OutputPass&) = nullptr;
};

/// For an even number of points from 4 to `kMaxPoints`.
Transforms transforms_for(size_t points, Isa isa);

inline constexpr size_t kMaxTaps = 81;
inline constexpr size_t kMaxTilePoints = 48;

/// Packs one tall matrix: for each point and each plain line, the transform of every input's taps.
void transform_taps(const Taps& taps, const float* scale, Points points, const PanelLayout& layout, float* to);

}  // namespace tract::kernels::winograd
