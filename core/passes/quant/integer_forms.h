#pragma once

#include "core/passes/pass.h"

namespace tract {

/// Turns the work between `Dequantize` and `Quantize` into integer ops, and products of widened bytes into products of
/// the bytes. It comes before constant folding, which would expand the weights.
Pass integer_forms();

}  // namespace tract
