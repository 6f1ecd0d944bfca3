// The register tiles of block-scaled products.

#include "core/kernels/scaled/scaled_product.h"

#include "core/kernels/dispatch.h"

#define HWY_TARGET_INCLUDE "core/kernels/scaled/scaled_product.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/dot_product-inl.h"
#include "core/kernels/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {
namespace {

using namespace lanes;
using namespace tiles;
using Operands = BlockFormat::Operands;

template <Operands Kind>
struct ScaledTiles {
  static constexpr size_t kWeightBytes = Kind == Operands::WidenedBytes ? 2 : 4;

  template <size_t Rows, size_t Vectors>
  static HWY_INLINE void accumulate(WordVector (&sums)[Rows][Vectors], const float* const (&a)[Rows], size_t k,
                                    const std::byte* b) {
    WordVector weights[Vectors];
    TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) {
      const std::byte* from = b + v * kLanes * kWeightBytes;
      weights[v] = Kind == Operands::WidenedBytes ? load_byte_pairs(from) : load_words(from);
    }
    TRACT_UNROLL for (size_t r = 0; r < Rows; ++r) {
      const WordVector word = splat_word(a[r] + k);
      TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) {
        if constexpr (Kind == Operands::Bytes) {
          sums[r][v] = dot_bytes(sums[r][v], weights[v], word);
        } else {
          sums[r][v] = dot_pairs(sums[r][v], weights[v], word);
        }
      }
    }
  }

  template <size_t Rows, size_t Vectors>
  static void multiply(PanelWork& work, size_t row, size_t end) {
    constexpr size_t kRowBytes = Vectors * kLanes * kWeightBytes;
    constexpr size_t kLines = Vectors == 1 ? 0 : lines_per_row(kRowBytes);
    constexpr size_t kTrailer = Kind == Operands::Bytes ? 2 : 1;
    const auto& panels = *static_cast<const ScaledPanels*>(work.details);
    const Product& p = work.product;
    const size_t words = panels.format.words;
    const size_t tap_floats = work.tap_depth / words * (words + kTrailer);
    const char* ahead = work.ahead;
    const size_t ahead_step = work.ahead_step;
    for (; row < end; row += Rows) {
      const float* a[Rows];
      find_rows(work, row, a);
      // The integer sums fill the registers, so the totals of the blocks so far stay in memory.
      HWY_ALIGN float totals[Rows][Vectors][kLanes];
      TRACT_UNROLL for (size_t r = 0; r < Rows; ++r) {
        TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) store(splat(0), totals[r][v]);
      }
      Vector results[Rows][Vectors];
      const std::byte* b = work.b;
      size_t tap = 0, k = p.tap_start(0), tap_end = k + tap_floats;
      while (true) {
        asm("" : "+m"(totals));
        const size_t scale_at = k + words;
        WordVector sums[Rows][Vectors];
        TRACT_UNROLL for (size_t r = 0; r < Rows; ++r) {
          const WordVector start = Kind == Operands::Bytes ? splat_word(a[r] + scale_at + 1) : hn::Zero(Words());
          TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) sums[r][v] = start;
        }
        do {
          TRACT_UNROLL for (size_t line = 0; line < kLines; ++line, ahead += ahead_step)
              __builtin_prefetch(ahead, 0, 2);
          accumulate(sums, a, k, b);
          accumulate(sums, a, k + 1, b + kRowBytes);
          k += 2;
          b += 2 * kRowBytes;
        } while (k != scale_at);
        TRACT_UNROLL for (size_t r = 0; r < Rows; ++r) {
          const Vector scale = splat(a[r][k]);
          TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) {
            results[r][v] = hn::MulAdd(hn::ConvertTo(Floats(), sums[r][v]), scale, load(totals[r][v]));
          }
        }
        k += kTrailer;
        if (k == tap_end) {
          if (++tap == p.taps) break;
          k = p.tap_start(tap);
          tap_end = k + tap_floats;
        }
        TRACT_UNROLL for (size_t r = 0; r < Rows; ++r) {
          TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) store(results[r][v], totals[r][v]);
        }
      }
      TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) {
        const Vector scale = load(panels.column_scales + work.column + v * kLanes);
        TRACT_UNROLL for (size_t r = 0; r < Rows; ++r) results[r][v] = hn::Mul(results[r][v], scale);
      }
      finish(work, results, row);
    }
    work.ahead = ahead;
  }

  template <size_t Vectors>
  static HWY_INLINE void multiply_rows(PanelWork& work) {
    const bool is_shallow = work.tap_depth * work.product.taps <= tuning::kShallowDepth;
    cut_into_tiles<ScaledTiles, Vectors>(work, is_shallow || Kind == Operands::Bytes);
  }
};

}  // namespace

void multiply_scaled(const Product& product, const ScaledPanels& b) {
  using ByteTiles = ScaledTiles<kCompilesByteDot ? Operands::Bytes : Operands::WidenedBytes>;
  if (b.format.operands == Operands::Pairs)
    return for_each_panel<ScaledTiles<Operands::Pairs>>(product, b.layout, b.data, &b);
  for_each_panel<ByteTiles>(product, b.layout, b.data, &b);
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {

void multiply(const Product& product, const ScaledPanels& b) {
  if (product.rows != 0) TRACT_DISPATCH_TO(b.format.isa, multiply_scaled)(product, b);
}

}  // namespace tract::kernels
#endif
