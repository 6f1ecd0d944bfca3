#pragma once

#include "core/cpu/lowering/arithmetic.h"
#include "core/passes/pass.h"

// The passes that replace portable ops by the fused ops of core/cpu/ops.
namespace tract {

/// All the passes below, in the order in which they run.
std::vector<Pass> codegen_passes(const Arithmetic& arithmetic = {});

/// Replaces chains of element-wise ops from bytes to bytes by tables, and multiplies widened bytes as bytes.
Pass byte_lowering();

/// Computes only the frame that a slice takes, from as early on as it can.
Pass slice_hoisting();

/// Has attention read and write through the transposes of its heads.
Pass attention_fusion();

/// Rewrites 3-D convolutions and pools as 2-D ones.
Pass flatten_volumes();

/// Rewrites transposed convolutions as plain ones, where those are faster.
Pass transposed_convolutions();

/// Turns each convolution, product and pool with constant weights into a FusedLayer, along with the element-wise
/// ops that follow it.
Pass lower_layers();

/// Reorders fused layers so that they do less work.
Pass reorder_layers();

/// Joins fused layers that are faster when run together.
Pass join_layers();

/// Joins the two lowered convolutions of a gated unit.
Pass gate_fusion();

/// Marks the fused layers that are faster in the narrower arithmetic that was asked for.
Pass precision_choice(Arithmetic arithmetic);

/// Has layers write their results straight into concatenations.
Pass concatenate_in_place();

/// Computes a variance over axes other than the last without storing the deviations.
Pass moment_fusion();

/// Joins element-wise ops, and the slices that feed them, into `FusedElementwise` ops.
/// It comes after products and convolutions have taken what they can.
Pass elementwise_fusion();

/// Replaces a scan whose step is an LSTM cell by one kernel.
Pass lstm_fusion();

/// Makes partial updates of variables in place.
Pass variable_updates();

/// Has a concatenation or a stack read through the slices and the other joins that feed it.
Pass join_fusion();

}  // namespace tract
