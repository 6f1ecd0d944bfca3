#pragma once

#include <cstddef>
#include <cstdint>

#include "core/kernels/isa.h"

namespace tract::kernels {

/// How the integers of a quantised tensor are stored.
enum class Stored : uint8_t { I8, U8, I16, I32 };

constexpr size_t bytes_of(Stored type) { return type == Stored::I32 ? 4 : type == Stored::I16 ? 2 : 1; }

/// Flipping this bit of a byte gives an unsigned one that is greater by as much.
constexpr uint8_t sign_bit_of(Stored type) { return type == Stored::I8 ? 0x80 : 0; }

/// How many 32-bit sums a vector holds.
constexpr size_t sum_lanes(Isa isa) { return isa == Isa::Avx512 ? 16 : isa == Isa::Avx2 ? 8 : 4; }

}  // namespace tract::kernels
