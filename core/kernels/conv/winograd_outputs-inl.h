// Winograd's output transform, in registers. Include after <hwy/highway.h>.

#if defined(TRACT_KERNELS_WINOGRAD_OUTPUTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRACT_KERNELS_WINOGRAD_OUTPUTS_INL_H
#undef TRACT_KERNELS_WINOGRAD_OUTPUTS_INL_H
#else
#define TRACT_KERNELS_WINOGRAD_OUTPUTS_INL_H
#endif

#include "core/kernels/conv/winograd_points.h"
#include "core/kernels/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE::lanes {

/// x * factor + y, for a factor that is known when compiling.
HWY_INLINE Vector scaled_add(Vector x, float factor, Vector y) {
  return factor == 1 ? hn::Add(x, y) : hn::MulAdd(x, splat(factor), y);
}

/// The points of a line, folded so that each output needs one multiply-add for a pair.
template <size_t N>
struct FoldedPoints {
  static constexpr size_t kPairs = N / 2 - 1;

  HWY_INLINE FoldedPoints(const float* from, size_t stride) {
    Vector points[N];
    TRACT_UNROLL for (size_t i = 0; i < N; ++i, from += stride) points[i] = load_once(from);
    *this = FoldedPoints(points);
  }

  HWY_INLINE explicit FoldedPoints(const Vector (&points)[N]) : at_zero(points[0]), at_infinity(points[N - 1]) {
    TRACT_UNROLL for (size_t pair = 0; pair < kPairs; ++pair) {
      folded[0][pair] = hn::Add(points[2 * pair + 1], points[2 * pair + 2]);
      folded[1][pair] = hn::Sub(points[2 * pair + 1], points[2 * pair + 2]);
    }
  }

  HWY_INLINE Vector output(size_t index, Vector start, size_t outputs) const {
    Vector total = index == 0 ? hn::Add(start, at_zero) : start;
    TRACT_UNROLL for (size_t pair = 0; pair < kPairs; ++pair) {
      total = scaled_add(folded[index % 2][pair], winograd::kCoefficients<N>.power[pair][index], total);
    }
    return index + 1 == outputs ? hn::Add(total, at_infinity) : total;
  }

  Vector at_zero;
  Vector folded[2][kPairs];
  Vector at_infinity;
};

}  // namespace tract::kernels::HWY_NAMESPACE::lanes
HWY_AFTER_NAMESPACE();

#endif
