#pragma once

// Block-scaled products: each block of an input's channels is rounded to integers with a scale of its own, and each
// column of the weights has one scale. Blocks are summed in integers, and added up in f32.

#include <cstddef>

#include "core/kernels/isa.h"
#include "core/kernels/precision.h"

namespace tract::kernels {

/// How the channels of a pixel are stored, as 32-bit words.
///
/// A block is its words, then its scale, then for `Bytes` the sum to start from. Word i holds the block's channels i,
/// i + `words` and so on, so that rounding needs no shuffle. The weights are packed in the same order.
struct BlockFormat {
  enum class Operands {
    Pairs,         ///< 16-bit inputs and weights
    WidenedBytes,  ///< 16-bit inputs and 8-bit weights, for a CPU with no product of bytes
    Bytes,         ///< 8-bit inputs and weights
  };

  /// For the current instruction set. The precision is usable there, and is not f32.
  BlockFormat(Precision precision, size_t channels);

  /// Channels in a word.
  size_t group() const { return operands == Operands::Bytes ? 4 : 2; }
  /// Of one column of the weights, for each word.
  size_t weight_bytes() const { return operands == Operands::WidenedBytes ? 2 : 4; }
  size_t block_channels() const { return words * group(); }
  size_t block_floats() const { return words + (operands == Operands::Bytes ? 2 : 1); }
  size_t pixel_floats() const { return blocks * block_floats(); }

  Isa isa;
  Operands operands;
  size_t channels;
  size_t blocks;
  size_t words;  ///< of each block, an even number; the last block is filled with zeros
};

/// The most that the norms of a block of 16-bit inputs and of its weights may be. By Cauchy-Schwarz their dot product
/// then fits 32 bits, with room for rounding. No input can pass its block's norm, so each fits 16 bits.
inline constexpr float kMaxInputNorm = 32'700, kMaxWeightNorm = 65'400;

}  // namespace tract::kernels
