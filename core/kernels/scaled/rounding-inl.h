// Rounds floats to the words that block-scaled products multiply. Include after <hwy/highway.h>.

#if defined(TRACT_KERNELS_SCALED_ROUNDING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRACT_KERNELS_SCALED_ROUNDING_INL_H
#undef TRACT_KERNELS_SCALED_ROUNDING_INL_H
#else
#define TRACT_KERNELS_SCALED_ROUNDING_INL_H
#endif

#include "core/kernels/dot_product-inl.h"
#include "core/kernels/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE::lanes {

/// The nearest integer to x * factor, in the low 16 bits. Adding 1.5 * 2^23 leaves a float no bits for a fraction.
HWY_INLINE WordVector round_times(Vector x, Vector factor) {
  return hn::BitCast(Words(), hn::MulAdd(x, factor, splat(0x1.8p23F)));
}

/// Puts the low `Bits` of each value side by side in a word, the first lowest.
template <int Bits, size_t Count>
HWY_INLINE WordVector join_fields(const WordVector (&values)[Count]) {
  WordVector word = values[Count - 1];
  const WordVector field = hn::Set(Words(), (1 << Bits) - 1);
  TRACT_UNROLL for (size_t i = Count - 1; i > 0; --i) word = hn::OrAnd(hn::ShiftLeft<Bits>(word), values[i - 1], field);
  return word;
}

}  // namespace tract::kernels::HWY_NAMESPACE::lanes
HWY_AFTER_NAMESPACE();

#endif
