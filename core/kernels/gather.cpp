#include "core/kernels/gather.h"

#include <algorithm>
#include <cstring>

#include "core/kernels/sizes.h"
#include "core/kernels/tuning.h"

namespace tract::kernels {
namespace {

/// Rows of kPiece bytes, or if `kTwice` of up to twice that, which take two moves that overlap.
template <size_t kPiece, bool kTwice, class Index>
void gather_short(char* dst, const char* table, size_t bytes, std::span<const Index> indices) {
  const size_t size = kTwice ? bytes : kPiece;
  for (const Index index : indices) {
    const char* row = table + index * size;
    std::memcpy(dst, row, kPiece);
    if (kTwice) std::memcpy(dst + size - kPiece, row + size - kPiece, kPiece);
    dst += size;
  }
}

template <class Index>
void gather(char* dst, const char* table, size_t bytes, std::span<const Index> indices) {
  if (bytes == 0) return;
  if (bytes == 1) return gather_short<1, false>(dst, table, bytes, indices);
  if (bytes == 4) return gather_short<4, false>(dst, table, bytes, indices);
  if (bytes == 8) return gather_short<8, false>(dst, table, bytes, indices);
  if (bytes < 4) return gather_short<2, true>(dst, table, bytes, indices);
  if (bytes < 8) return gather_short<4, true>(dst, table, bytes, indices);
  if (bytes <= 16) return gather_short<8, true>(dst, table, bytes, indices);
  if (bytes <= 32) return gather_short<16, true>(dst, table, bytes, indices);
  if (bytes <= 64) return gather_short<32, true>(dst, table, bytes, indices);
  // The rows of a large table are out of cache, and the hardware cannot guess which comes next.
  const size_t fetched = std::min(bytes, tuning::kGatherLinesAhead * kCacheLine);
  for (size_t i = 0; i < indices.size(); ++i, dst += bytes) {
    const char* ahead = table + indices[std::min(i + tuning::kGatherRowsAhead, indices.size() - 1)] * bytes;
    for (size_t at = 0; at < fetched; at += kCacheLine) __builtin_prefetch(ahead + at);
    std::memcpy(dst, table + indices[i] * bytes, bytes);
  }
}

}  // namespace

void gather_rows(void* dst, const void* table, size_t row_bytes, std::span<const int32_t> indices) {
  gather(static_cast<char*>(dst), static_cast<const char*>(table), row_bytes, indices);
}

void gather_rows(void* dst, const void* table, size_t row_bytes, std::span<const int64_t> indices) {
  gather(static_cast<char*>(dst), static_cast<const char*>(table), row_bytes, indices);
}

}  // namespace tract::kernels
