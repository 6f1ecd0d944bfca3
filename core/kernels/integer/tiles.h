#pragma once

#include <span>

#include "core/kernels/integer/stored.h"

namespace tract::kernels {

/// Pixels of a staged image times one panel of weights. A step of the depth is a word: four bytes, or two i16.
struct IntegerTiles {
  /// The most vectors that a panel has.
  static constexpr size_t panel_vectors(Isa isa) { return isa == Isa::Avx512 || isa == Isa::Neon ? 4 : 2; }

  void run(Isa isa, bool dots_bytes) const;

  const std::byte* staged;
  /// The offset of each pixel's window, and of each step in a window.
  std::span<const uint32_t> pixels, steps;
  /// For each step, a word for each column, up to whole vectors.
  const int32_t* panel;
  size_t columns;
  /// What each column's sums start from, up to whole vectors.
  const int32_t* starts;
  /// Null, or a vector for each pixel that is taken from all its sums.
  const int32_t* corrections;
  int32_t* sums;
  size_t sums_stride;
};

}  // namespace tract::kernels
