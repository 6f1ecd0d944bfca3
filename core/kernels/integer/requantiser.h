#pragma once

#include <vector>

#include "core/kernels/aligned_memory.h"
#include "core/kernels/integer/rescale.h"
#include "core/kernels/integer/stored.h"

namespace tract::kernels {

/// Which of a block's elements each lane of its four vectors of sums holds.
enum class LaneOrder : uint8_t {
  Natural,
  /// As widening within each 16 bytes leaves them, so that narrowing needs no shuffle.
  Paired,
};

constexpr size_t element_at(LaneOrder order, size_t lanes, size_t vector, size_t lane) {
  if (order == LaneOrder::Natural) return vector * lanes + lane;
  return lane / 4 * 16 + vector / 2 * 8 + lane % 4 * 2 + vector % 2;
}

/// The fewest pixels that fill whole blocks, or all `pixels` if those are fewer; but 1 if their constants would crowd
/// the cache. Kernels work on lines of that many pixels, so that few channels waste no lanes.
size_t pixels_per_line(size_t channels, size_t pixels, Isa isa);

/// A `Requantisation` to bytes, laid out for requantiser-inl.h: constants for each block of a line of pixels.
struct Requantiser {
  enum class Form : uint8_t {
    /// `Rounding::Fixed` in half the steps, where every factor is below 1/2 and every negative sum is clamped away.
    Rectified,
    Fixed,
    F64,
    F32,
  };
  /// Each vector of sums has this many vectors of constants.
  static constexpr size_t kConstants = 5;

  static bool supports(const Requantisation& requantisation, Stored result);

  /// For lines of `length` elements, in which the channels repeat.
  Requantiser(const Requantisation& requantisation, size_t channels, size_t length, LaneOrder order, Isa isa);

  /// For sums in natural order: `count` of them, from the start of a line on.
  void run(const int32_t* sums, size_t count, uint8_t* out) const;
  /// The same for one block of `lines` lines, whose sums follow each other with no gap.
  void run_block(size_t block, const int32_t* sums, size_t lines, uint8_t* out) const;

  Isa isa;
  size_t length;
  /// For each block.
  std::vector<Form> forms;
  AlignedBytes constants;
  /// The bounds are less the zero point.
  int16_t low, high, zero_point;
};

}  // namespace tract::kernels
