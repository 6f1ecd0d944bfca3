#pragma once

#include "core/passes/pass.h"

namespace tract {

/// Comes before products are lowered.
Pass attention_fusion();

/// Joins the two lowered convolutions of a gated unit.
Pass gate_fusion();

/// Joins element-wise ops of fixed shape, and the slices that feed them, into `FusedElementwise` ops.
/// It comes last, after products and convolutions have taken what they can.
Pass elementwise_fusion();

}  // namespace tract
