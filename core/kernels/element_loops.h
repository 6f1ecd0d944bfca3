#pragma once

#include <cstddef>
#include <cstdint>

#include "core/kernels/element_functions.h"

namespace tract::kernels {

/// Floats in the widest vector of any instruction set.
inline constexpr size_t kWidestVector = 16;

/// How the elements of an input or an output are stored. Writing rounds to the nearest half-precision value, and
/// towards zero for integers.
enum class Storage : uint8_t { F32, F16, Bf16, Bool, U8, I32, I64, F64 };

constexpr size_t size_of(Storage storage) {
  if (storage >= Storage::I64) return 8;
  if (storage == Storage::F32 || storage == Storage::I32) return 4;
  return storage == Storage::F16 || storage == Storage::Bf16 ? 2 : 1;
}

/// out[i] = fn(a[i], b[i], c[i]) for i < count. An operand whose bit in `moving` is clear is instead one value,
/// repeated `kWidestVector` times. `out` may be one of the operands.
using ElementLoop = void (*)(void* out, const void* a, const void* b, const void* c, size_t count, unsigned moving);

/// The loop on f32 of a row with a `VECTOR` form, and null for any other.
ElementLoop element_loop(ElementFn fn);
/// Loops that convert `a` from that storage to f32, and back. Not for I64 or F64.
ElementLoop widening_loop(Storage storage);
ElementLoop narrowing_loop(Storage storage);

}  // namespace tract::kernels
