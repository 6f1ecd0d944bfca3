// Finds the values that a product cannot skip. Include after <hwy/highway.h>.

#if defined(TRACT_KERNELS_NON_ZEROS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRACT_KERNELS_NON_ZEROS_INL_H
#undef TRACT_KERNELS_NON_ZEROS_INL_H
#else
#define TRACT_KERNELS_NON_ZEROS_INL_H
#endif

#include <cstdint>
#include <type_traits>

#include "core/kernels/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE::lanes {

inline constexpr size_t kMaskBits = 64;

HWY_INLINE uint64_t non_zero_lanes(Vector values) {
  std::conditional_t<(kLanes > 8), uint16_t, uint8_t> bits[8];
  hn::StoreMaskBits(Floats(), hn::Eq(values, splat(0)), reinterpret_cast<uint8_t*>(bits));
  return bits[0] ^ ((1U << kLanes) - 1);
}

/// A bit for each of up to `kMaskBits` values that is not zero.
HWY_INLINE uint64_t find_non_zeros(const float* values, size_t count) {
  uint64_t bits = 0;
  if (count == kMaskBits) {
    TRACT_UNROLL for (size_t i = 0; i < kMaskBits; i += kLanes) bits |= non_zero_lanes(load(values + i)) << i;
    return bits;
  }
  for (size_t i = 0; i < count; i += kLanes)
    bits |= non_zero_lanes(load_first(values + i, std::min(kLanes, count - i))) << i;
  return bits;
}

}  // namespace tract::kernels::HWY_NAMESPACE::lanes
HWY_AFTER_NAMESPACE();

#endif
