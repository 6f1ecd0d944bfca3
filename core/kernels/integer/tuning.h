#pragma once

#include "core/kernels/tuning.h"

// The tuning constants of the integer kernels.
namespace tract::kernels::tuning {

/// A band of staged rows, beside a chunk of sums and a panel of weights.
inline constexpr Share kIntegerBandOfL1 = {1, 3}, kIntegerSumsOfL1 = {3, 5};
/// A band where the weights are larger than this too, and so must come from beyond L2 for each band.
inline constexpr Share kIntegerBandOfL2 = {1, 4};
/// Each pixel of a band has an offset and may have a vector of corrections.
inline constexpr size_t kMaxIntegerBandPixels = 384;
/// Pixels that fill whole tiles of 6 rows and of 8.
inline constexpr size_t kIntegerChunkGrain = 24;
/// Each block of the requantiser loads its constants once for a chunk, which this many lines repay.
inline constexpr size_t kIntegerChunkLines = 48;
/// A line's constants take 20 vectors for each block, and depthwise weights as many again.
inline constexpr size_t kMaxIntegerLineBlocks = 17;
/// To requantise four vectors of sums.
inline constexpr size_t kRequantiseBlockCycles = 10;
/// For 64 elements of an element-wise op, roughly.
inline constexpr size_t kVectorLineCycles = 24, kScalarLineCycles = 128;
/// From this many elements on, a table of all 65,536 pairs of bytes is repaid within a few runs.
inline constexpr size_t kMinPairsForTable = 8192;

}  // namespace tract::kernels::tuning
