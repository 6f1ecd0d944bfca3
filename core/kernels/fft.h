#pragma once

// Fourier transforms of many rows whose length is a power of two. Each lane of a vector takes one row.

#include <cstddef>

namespace tract::kernels {

enum class FftKind {
  Forward,
  /// Divides by the length.
  Inverse,
  /// From `length` reals to `length / 2 + 1` complex numbers.
  RealForward,
  /// The reverse of that.
  RealInverse,
};

/// Longer rows would not stay in the cache side by side.
constexpr bool has_fast_fft(size_t length) { return length >= 4 && length <= 1 << 14 && (length & (length - 1)) == 0; }

/// A complex number is its real and then its imaginary part.
void fft_rows(FftKind kind, const float* x, float* y, size_t rows, size_t length);
void fft_rows(FftKind kind, const double* x, double* y, size_t rows, size_t length);

}  // namespace tract::kernels
