#pragma once

#include "core/graph/graph.h"
#include "core/ops/math/binary.h"

// Parts of layers that importers of every format build from core ops.
namespace tract::ops {

// Core ops keep their channels last. A channels-first op is imported between these two transposes, and the passes
// cancel those of neighbouring ops.
Outlet to_channels_last(Builder& b, Outlet x, size_t spatial_rank);
Outlet to_channels_first(Builder& b, Outlet x, size_t spatial_rank);
/// `sizes` is the shape of a channels-first tensor, as a vector.
Outlet sizes_to_channels_last(Builder& b, Outlet sizes, size_t spatial_rank);
/// `vector` in a shape that broadcasts along the second axis of `x`, whose rank need not be known.
Outlet along_second_axis(Builder& b, Outlet vector, Outlet x);

/// Combines `x` with a vector that has one element for each of its channels, which come last.
Outlet per_channel(Builder& b, BinaryFn fn, Outlet x, Outlet vector);

/// One element per channel in each, but for the scalar `epsilon`.
struct BatchNorm {
  Outlet mean, variance, epsilon;
  std::optional<Outlet> scale;
  Outlet offset;
  /// What the shapes of the scale and the variance must satisfy.
  Operands scale_and_variance = Operands::Broadcast;
};
/// (x - mean) * (scale / sqrt(variance + epsilon)) + offset, which the passes fold into a neighbouring layer.
Outlet batch_norm(Builder& b, Outlet x, const BatchNorm& norm);

}  // namespace tract::ops
