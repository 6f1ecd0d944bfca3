#pragma once

#include "core/kernels/resize.h"
#include "core/ops/image/resize.h"

namespace tract::ops {

/// A nearest or bilinear `Resize` between two shapes, with its sample positions worked out.
class Resizer {
 public:
  Resizer(const Resize& op, const Shape& from, const Shape& to);

  size_t scratch_bytes(int threads) const;
  /// `x` and `y` have one type. `threads` may be null.
  void run(const Tensor& x, Tensor& y, std::byte* scratch, kernels::Threads* threads) const;

 private:
  kernels::ImageBatch images_;
  Ints sources_[2];
  std::vector<kernels::Blend> blends_[2];
};

}  // namespace tract::ops
