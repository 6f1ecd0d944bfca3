#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/kernels/matmul.h"

namespace tract::kernels {

/// Panels whose every weight is exactly a signed byte times its column's scale, as in a file that stores them so.
/// Reading the bytes and multiplying again gives the same bits from a quarter of the memory.
struct ByteWeights {
  /// Of the panels that have the usual width. Nothing if any weight there is not of that kind.
  static std::optional<ByteWeights> of(const Panels& panels);

  /// Laid out as the panels are.
  std::vector<int8_t> levels;
  std::vector<float> scales;
};

}  // namespace tract::kernels
