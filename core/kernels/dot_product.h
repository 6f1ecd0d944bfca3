#pragma once

// Which integer dot products this CPU has. dot_product-inl.h has the instructions.

#include "core/kernels/isa.h"

namespace tract::kernels {

/// The instruction set for kernels that use dot products: the current one, or AVX2 where AVX-512 lacks VNNI.
Isa dot_product_isa();

/// Whether `dot_bytes` runs in that set. Elsewhere, widen the bytes to 16 bits: AVX2's own product of bytes saturates.
bool has_byte_dot(Isa isa);

/// What `dot_bytes` wants added to each byte of its first operand, since x86 takes those unsigned.
#if defined(__x86_64__)
inline constexpr int kDotByteOffset = 128;
#else
inline constexpr int kDotByteOffset = 0;
#endif

}  // namespace tract::kernels
