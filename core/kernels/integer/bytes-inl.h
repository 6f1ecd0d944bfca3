// Partial and widening loads and stores of bytes. Include after <hwy/highway.h>.

#if defined(TRACT_KERNELS_INTEGER_BYTES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRACT_KERNELS_INTEGER_BYTES_INL_H
#undef TRACT_KERNELS_INTEGER_BYTES_INL_H
#else
#define TRACT_KERNELS_INTEGER_BYTES_INL_H
#endif

#include <cstring>

#include "core/kernels/dot_product-inl.h"
#include "core/kernels/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE::lanes {

using Bytes = hn::ScalableTag<uint8_t>;
using ByteVector = hn::Vec<Bytes>;
/// The bytes of a vector, whose sums fill four.
inline constexpr size_t kBlock = 4 * kLanes;
inline constexpr bool kMasksBytes = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3;

/// Reads no more than `count` elements. The other lanes are zero.
template <class D>
HWY_INLINE hn::Vec<D> load_up_to(D d, const hn::TFromD<D>* from, size_t count) {
  if (HWY_LIKELY(count >= hn::MaxLanes(d))) return hn::LoadU(d, from);
  if constexpr (kMasksBytes) {
    return hn::MaskedLoad(hn::FirstN(d, count), d, from);
  } else {
    hn::TFromD<D> padded[hn::MaxLanes(D())] = {};
    std::memcpy(padded, from, count * sizeof *from);
    return hn::LoadU(d, padded);
  }
}

/// Writes no more than `count` elements.
template <class D>
HWY_INLINE void store_up_to(D d, hn::Vec<D> v, hn::TFromD<D>* to, size_t count) {
  if (HWY_LIKELY(count >= hn::MaxLanes(d))) return hn::StoreU(v, d, to);
  if constexpr (kMasksBytes) {
    hn::BlendedStore(v, hn::FirstN(d, count), d, to);
  } else {
    hn::TFromD<D> all[hn::MaxLanes(D())];
    hn::StoreU(v, d, all);
    std::memcpy(to, all, count * sizeof *to);
  }
}

/// A byte for each lane, of which `count` are read. Signed bytes, for which `sign_bit` is 0x80, come out 128 greater.
HWY_INLINE WordVector load_as_unsigned(const uint8_t* from, size_t count, uint8_t sign_bit) {
  const hn::Rebind<uint8_t, Words> narrow;
  return hn::PromoteTo(Words(), hn::Xor(load_up_to(narrow, from, count), hn::Set(narrow, sign_bit)));
}

/// The reverse, which saturates.
HWY_INLINE void store_from_unsigned(WordVector v, uint8_t* to, size_t count, uint8_t sign_bit) {
  const hn::Rebind<uint8_t, Words> narrow;
  store_up_to(narrow, hn::Xor(hn::DemoteTo(narrow, v), hn::Set(narrow, sign_bit)), to, count);
}

}  // namespace tract::kernels::HWY_NAMESPACE::lanes
HWY_AFTER_NAMESPACE();

#endif
