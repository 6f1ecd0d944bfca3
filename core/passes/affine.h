#pragma once

#include "core/passes/declutter/value.h"

// Scales and offsets by constants, and the one rule on when they may be merged.
namespace tract {

/// A merged scale and offset cancel where the model's own steps did not, and leave a few rounding errors of the offset
/// that was carried past a later step. At this many times the size of the result, those stay below 1e-5 of it.
inline constexpr double kMaxCarriedOffset = 32;

/// One number, or one per channel.
using Channels = std::vector<double>;
/// In magnitude.
double largest(const Channels& values);
bool are_all(const Channels& values, double wanted);

/// x * scale + offset.
struct Affine {
  Channels scale = {1}, offset = {0};
};

/// What `y` is computed from, if it only negates that or applies an f32 or f64 constant per channel.
std::optional<declutter::Value> affine_operand(declutter::Value y);

/// What the x of an `Affine` is.
enum class AffineInput {
  /// A convolution or a matrix product, whose sum is rounded already.
  Product,
  /// One whose weights are whole numbers or short fractions, so that its sums may be exact.
  ExactProduct,
  /// A layer norm's centred and scaled values, which are rounded already and cannot be large.
  Normalised,
  /// It may be exact, and of any size.
  Other,
};

/// Which kind of product has these weights. They are null if they are not constant.
AffineInput product_input(const Tensor& weights);

/// `first` and then `steps`, in running order, as one scale and one offset. Nothing if that could differ from the steps
/// by more than rounding, or if a reader of the last step could tell. Every rewrite that merges them asks here.
std::optional<Affine> merge_affine(const Affine& first, std::span<const declutter::Value> steps, AffineInput input);

}  // namespace tract
