#pragma once

#include "core/graph/op.h"

// Arithmetic that is neither a plain element-wise function nor a reduction.
namespace tract::ops {

enum class RunningFn { Sum, Prod, LogSumExp };
/// (x, axis): running totals. An exclusive one leaves out each element's own part.
OpPtr running_total(RunningFn fn, bool exclusive, bool reverse);

/// (start, stop, count).
OpPtr linear_space();

/// x / (bias + alpha * the sum of squares within `radius` channels) ^ beta.
OpPtr local_response_norm(int64_t radius, float bias, float alpha, float beta);

/// (logits [batch, classes], labels [batch]) -> (loss, gradient).
OpPtr sparse_cross_entropy();

/// An identity that refuses NaNs and infinities.
OpPtr check_finite(std::string message);

enum class ComplexPart { Real, Imag, Abs, Angle };
OpPtr complex_part(ComplexPart part);
/// (real, imaginary), with broadcasting.
OpPtr make_complex();

/// The rules between a real tensor's type and that of a complex one made of it.
void relate_complex_type(Solver& s, const Port& real, const Port& complex);

}  // namespace tract::ops
