#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace tract::kernels {

class Threads;

/// A dense tensor seen as [outer, count, inner], of which the middle axis is reduced.
struct AroundAxis {
  size_t outer = 1;
  size_t count = 1;
  size_t inner = 1;
};

enum class Fold { Sum, Mean, Prod, Max, Min };

/// A reduction of a dense f32 tensor over any axes. NaNs reach the result, and sums stay accurate on long axes.
class Reduction {
 public:
  /// No axis may be empty.
  Reduction(Fold fold, std::span<const int64_t> shape, const std::vector<bool>& reduced);

  size_t scratch_bytes() const { return (sizes_[0] + sizes_[1]) * sizeof(float); }
  void run(const float* x, float* y, std::byte* scratch, Threads* threads = nullptr) const;

  /// Columns are reduced this many at a time, so that their running results stay in the L1 cache.
  static constexpr size_t kWidestPiece = 1024;
  /// Reduces the columns [0, width) of each of `part.outer` matrices, and divides by `divisor`.
  using Loop = void (*)(const float* x, float* y, AroundAxis part, size_t width, float divisor);

 private:
  std::vector<AroundAxis> passes_;  // one or two for each run of neighbouring reduced axes
  size_t sizes_[2] = {};            // of the two buffers between passes
  float divisor_ = 1;
  Loop loop_;
};

/// The position along the axis of the first greatest, or least, element, as integers of 4 or 8 bytes. NaNs are
/// passed over. The axis holds from 1 to 2^31 - 1 elements.
void arg_extreme(const float* x, void* positions, size_t position_size, AroundAxis shape, bool greatest,
                 Threads* threads = nullptr);

}  // namespace tract::kernels
