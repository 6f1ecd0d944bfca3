#pragma once

#include "core/ops/quant/quantize.h"
#include "core/passes/declutter/value.h"

namespace tract::quant {

using declutter::Value;

/// A real tensor as integers with constant parameters, which broadcast to them.
struct StoredForm {
  bool is_per_tensor() const { return scales.size() == 1 && zero_points.size() == 1; }
  /// Needs `is_per_tensor`.
  ops::Quantisation quantisation() const;

  Outlet integers;
  /// In f32, each above 0 and finite.
  Tensor scales;
  Tensor zero_points;
};

/// For a value that comes from a `Dequantize`, through ops that move or pick elements. They are added to the patch
/// again, to work on the integers. This looks at a graph that nothing has folded yet.
std::optional<StoredForm> stored_form(Patch& patch, Value real);

/// The parameters of a `Quantize` or a `Dequantize`, with its first input as `integers`.
std::optional<StoredForm> parameters_of(Value conversion);

/// Its value, if a few small steps give that from constants.
Tensor small_constant(Value value);

/// Whether `values`, broadcast to `rank` axes, vary only along the axes from `first` to before `end`.
bool varies_only_along(const Tensor& values, int rank, int first, int end);

}  // namespace tract::quant
