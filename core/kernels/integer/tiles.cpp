#include "core/kernels/integer/tiles.h"

#include "core/kernels/dispatch.h"
#include "core/kernels/sizes.h"
#include "core/kernels/tuning.h"

#define HWY_TARGET_INCLUDE "core/kernels/integer/tiles.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/integer/bytes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {

using namespace lanes;

namespace {

template <bool kBytes>
HWY_INLINE WordVector dot_words(WordVector sums, WordVector x, WordVector weights) {
  if constexpr (kBytes) {
    return dot_bytes(sums, x, weights);
  } else {
    return dot_pairs(sums, x, weights);
  }
}

template <bool kBytes, size_t kVectors, size_t kRows>
HWY_INLINE void multiply_tile(const IntegerTiles& job, size_t first, const std::byte*& ahead) {
  WordVector sums[kRows][kVectors];
  const std::byte* windows[kRows];
  TRACT_UNROLL
  for (size_t row = 0; row < kRows; ++row) {
    windows[row] = job.staged + job.pixels[first + row];
    asm("" : "+r"(windows[row]));  // or GCC adds the three terms of each address anew
    TRACT_UNROLL
    for (size_t v = 0; v < kVectors; ++v) sums[row][v] = load_words(job.starts + v * kLanes);
  }
  const int32_t* panel = job.panel;
  const uint32_t *step = job.steps.data(), *end = step + job.steps.size();
  do {
    WordVector weights[kVectors];
    TRACT_UNROLL
    for (size_t v = 0; v < kVectors; ++v) weights[v] = load_words(panel + v * kLanes);
    TRACT_UNROLL
    for (size_t row = 0; row < kRows; ++row) {
      const WordVector x = splat_word(windows[row] + *step);
      TRACT_UNROLL
      for (size_t v = 0; v < kVectors; ++v) sums[row][v] = dot_words<kBytes>(sums[row][v], x, weights[v]);
    }
    panel += kVectors * kLanes;
    if constexpr (kRows * kVectors >= 2 * tuning::kBusySums) {
      __builtin_prefetch(ahead, 0, 2);
      ahead += kCacheLine;
    }
  } while (++step != end);

  if (job.corrections != nullptr) {
    TRACT_UNROLL
    for (size_t row = 0; row < kRows; ++row) {
      const WordVector correction = load_words(job.corrections + (first + row) * kLanes);
      TRACT_UNROLL
      for (size_t v = 0; v < kVectors; ++v) sums[row][v] = hn::Sub(sums[row][v], correction);
    }
  }
  const size_t stride = job.sums_stride, last = job.columns - (kVectors - 1) * kLanes;
  int32_t* to = job.sums + first * stride;
  TRACT_UNROLL
  for (size_t row = 0; row < kRows; ++row, to += stride) {
    TRACT_UNROLL
    for (size_t v = 0; v + 1 < kVectors; ++v) hn::StoreU(sums[row][v], Words(), to + v * kLanes);
    store_first(hn::BitCast(Floats(), sums[row][kVectors - 1]), reinterpret_cast<float*>(to + (kVectors - 1) * kLanes),
                last);
  }
}

template <bool kBytes, size_t kVectors>
HWY_NOINLINE void multiply_panel(const IntegerTiles& job) {
  // Without the fused instruction, each product needs a register of its own.
  constexpr size_t kRows = kRegisters == 16 && kVectors == 2 ? 5 : tile_rows(kVectors);
  const size_t count = job.pixels.size();
  // The next panel follows this one, and the tiles fetch it a line at a step.
  const auto* ahead = reinterpret_cast<const std::byte*>(job.panel + job.steps.size() * kVectors * kLanes);
  size_t row = 0;
  for (; row + kRows <= count; row += kRows) multiply_tile<kBytes, kVectors, kRows>(job, row, ahead);
  for (; row + 3 <= count && row + 4 != count; row += 3) multiply_tile<kBytes, kVectors, 3>(job, row, ahead);
  for (; row + 2 <= count; row += 2) multiply_tile<kBytes, kVectors, 2>(job, row, ahead);
  if (row < count) multiply_tile<kBytes, kVectors, 1>(job, row, ahead);
}

template <bool kBytes, size_t kVectors = kPanelVectors>
HWY_INLINE void multiply_columns(const IntegerTiles& job) {
  if constexpr (kVectors > 1) {
    if (job.columns <= (kVectors - 1) * kLanes) return multiply_columns<kBytes, kVectors - 1>(job);
  }
  multiply_panel<kBytes, kVectors>(job);
}

}  // namespace

void multiply_integer_tiles(const IntegerTiles& job, bool dots_bytes) {
  if (dots_bytes) return multiply_columns<kCompilesByteDot>(job);
  multiply_columns<false>(job);
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {

void IntegerTiles::run(Isa isa, bool dots_bytes) const {
  TRACT_DISPATCH_TO(isa, multiply_integer_tiles)(*this, dots_bytes);
}

}  // namespace tract::kernels
#endif
