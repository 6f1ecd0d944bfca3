// Sums across the lanes of several vectors at once. Include after <hwy/highway.h>.

#if defined(TRACT_KERNELS_LANE_SUMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRACT_KERNELS_LANE_SUMS_INL_H
#undef TRACT_KERNELS_LANE_SUMS_INL_H
#else
#define TRACT_KERNELS_LANE_SUMS_INL_H
#endif

#include "core/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE::lanes {

using Four = hn::FixedTag<float, 4>;

template <class D>
HWY_INLINE hn::Vec<Four> add_blocks(D /*d*/, hn::Vec<D> v) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return v;
  } else {
    const hn::Half<D> half;
    return add_blocks(half, hn::Add(hn::LowerHalf(half, v), hn::UpperHalf(half, v)));
  }
}

/// The sum of the lanes of each of up to four vectors.
template <size_t Count>
HWY_INLINE hn::Vec<Four> add_lanes(const Vector (&v)[Count]) {
  const auto interleaved_sums = [](Vector a, Vector b) HWY_ATTR {
    return hn::Add(hn::InterleaveLower(Floats(), a, b), hn::InterleaveUpper(Floats(), a, b));
  };
  return add_blocks(
      Floats(), interleaved_sums(interleaved_sums(v[0], v[2 % Count]), interleaved_sums(v[1 % Count], v[3 % Count])));
}

}  // namespace tract::kernels::HWY_NAMESPACE::lanes
HWY_AFTER_NAMESPACE();

#endif
