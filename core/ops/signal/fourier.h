#pragma once

#include "core/graph/op.h"
#include "core/kernels/fft.h"

namespace tract::ops {

using kernels::FftKind;

/// Over the last `rank` axes of (x). The real kinds take (x, lengths [rank]), and cut or pad `x` to fit.
OpPtr fourier(FftKind kind, int rank);

/// Transforms each row of `x` into a row of `y`; `length` is the longer of the two. Neither tensor is empty.
void transform_rows(FftKind kind, const Tensor& x, Tensor& y, int64_t length);
/// The same for any length, in f64: the reference of `kernels::fft_rows`.
void transform_rows_plainly(FftKind kind, const Tensor& x, Tensor& y, int64_t length);

}  // namespace tract::ops
