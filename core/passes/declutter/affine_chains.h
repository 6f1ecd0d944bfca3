#pragma once

#include "core/passes/declutter/value.h"

namespace tract::declutter {

/// A larger scale may be there to overflow, or to undo an underflow.
inline constexpr double kMaxScale = 1e8;

/// One number, or one per channel.
using Channels = std::vector<double>;
/// In magnitude.
double largest(const Channels& values);

/// x * scale + offset.
struct Affine {
  Value x;
  Channels scale = {1}, offset = {0};
};

/// What the one node that makes `y` does, if that is to apply finite f32 or f64 constants per channel.
std::optional<Affine> affine_step(Value y);

/// Made by a convolution or a matrix product.
bool is_product(Value y);

/// Whether the last bit of `y` may soon decide between two integers, or between a number and NaN.
bool is_read_exactly(Value y);

}  // namespace tract::declutter
