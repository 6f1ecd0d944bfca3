#pragma once

#include "core/check/layer_errors.h"
#include "core/check/piece.h"
#include "core/check/verdict.h"

// Why two models part. Each function gives nothing if it cannot tell.
namespace tract {

/// From the two pieces that ought to compute one tensor. They are simplified first, so that what differs only by format
/// is gone. `error` is the relative error between their results.
std::optional<Cause> cause_in_pieces(const Piece& ours, const Piece& theirs, double error);

/// Whether two tensors of one shape hold the same values in another order.
std::optional<Cause> cause_in_order(const Tensor& ours, const Tensor& theirs);

/// Whether a layer's range explains its error.
std::optional<Cause> cause_in_range(const LayerError& layer);

}  // namespace tract
