#pragma once

// Loops over consecutive quantised elements. An output may lie exactly on an input of its width.

#include "core/kernels/integer/rescale.h"
#include "core/kernels/integer/stored.h"

namespace tract::kernels {

/// round(x / scale) + zero_point, saturated to 8 or 16 bits. A NaN gives the least value.
void quantise_floats(const float* x, size_t count, float scale, int32_t zero_point, bool ties_to_even, Stored type,
                     std::byte* out);

/// (x - zero_point) * scale, from 8 or 16 bits. `scales` has one element, or `count` if `scales_each`.
void dequantise_integers(Stored type, const std::byte* x, size_t count, const float* scales, bool scales_each,
                         int32_t zero_point, float* out);

/// `table` has an entry of 1, 2 or 4 bytes for each value of 8 or 16 bits, from the least on.
void look_up(Stored type, const std::byte* table, size_t entry_bytes, const std::byte* x, size_t count, std::byte* out);

/// `table` has the byte for (a, b) at a + 256 b, where both are taken as unsigned.
void look_up_pairs(const uint8_t* table, const std::byte* a, const std::byte* b, size_t count, std::byte* out);

/// Arithmetic on two tensors of bytes.
struct BytePairs {
  enum class Kind : uint8_t {
    /// result(x(a << headroom) ± y(b << headroom)), by the fixed factors. `x` or `y` is a half.
    Add,
    Subtract,
    /// result(a * b).
    Multiply,
    /// (a * x + b * y) / result and (a * x) * (b * y) / result in f32, by the real factors, with ties to even.
    AddF32,
    MultiplyF32,
  };
  struct Operand {
    Stored type;
    int32_t zero_point;
    Factor factor;
  };

  void run(const uint8_t* a, const uint8_t* b, size_t count, uint8_t* out) const;

  Kind kind;
  int headroom;
  Operand x, y, result;
  int32_t low, high;
};

}  // namespace tract::kernels
