#pragma once

#include "core/graph/op.h"

namespace tract::ops {

/// How a kernel slides over the spatial axes of a tensor [batch, spatial..., channels].
struct Window {
  /// Valid padding, strides of 1 and no dilation.
  static Window plain(size_t rank);

  size_t rank() const { return strides.size(); }
  /// Refuses strides and dilations below 1, and negative padding.
  void check() const;

  /// The frames from a dilated kernel's first tap to its last.
  Dim span(size_t axis, const Dim& kernel) const;
  /// The padding before and after an axis of that size.
  std::pair<Dim, Dim> padding(size_t axis, const Dim& size, const Dim& kernel) const;
  Dim output_size(size_t axis, const Dim& size, const Dim& kernel) const;
  /// The rules between the batch and spatial dims of `x` and `y`.
  void rules(Solver& s, const Port& x, const Port& y, const Dims& kernel) const;

  Attributes attributes() const;
  bool operator==(const Window&) const = default;

  // One entry per spatial axis.
  Ints strides, dilations;
  /// Zeros if `same`.
  Ints before, after;
  /// Pads so that the output has ceil(size / stride) frames, with the odd frame at the end.
  bool same = false;
};

/// For each output position in row-major order and each tap of the kernel, the input position under it, or -1
/// in the padding. Positions count spatial axes only. Plain evaluation of every windowed op is built on this.
class WindowPositions {
 public:
  WindowPositions(const Window& window, const Shape& input, const Shape& output, Ints kernel);
  int64_t outputs() const;
  int64_t inputs() const;
  /// Valid until the next call.
  const Ints& at(int64_t output);

 private:
  Window window_;
  Ints input_, output_, kernel_, taps_;
};

}  // namespace tract::ops
