// The integer dot-product instructions, which Highway 1.0.3 wraps only in part. Include after <hwy/highway.h>, and
// dispatch to `dot_product_isa()`. No sum saturates: one that leaves 32 bits wraps.

#if defined(TRACT_KERNELS_DOT_PRODUCT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRACT_KERNELS_DOT_PRODUCT_INL_H
#undef TRACT_KERNELS_DOT_PRODUCT_INL_H
#else
#define TRACT_KERNELS_DOT_PRODUCT_INL_H
#endif

#include <cstring>

#include "core/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE::lanes {

using Words = hn::ScalableTag<int32_t>;
/// Each lane is a sum, or an operand that holds two 16-bit values or four bytes.
using WordVector = hn::Vec<Words>;

/// Whether this target can compile `dot_bytes`. `has_byte_dot` says whether the CPU can run it.
inline constexpr bool kCompilesByteDot = HWY_ARCH_ARM_A64 || (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3);

HWY_INLINE WordVector load_words(const void* from) { return hn::LoadU(Words(), static_cast<const int32_t*>(from)); }

/// Four bytes, at any alignment, in every lane.
HWY_INLINE WordVector splat_word(const void* from) {
  int32_t word;
  std::memcpy(&word, from, sizeof word);
  return hn::Set(Words(), word);
}

/// Two signed bytes for each lane, widened to an operand of `dot_pairs`.
HWY_INLINE WordVector load_byte_pairs(const void* from) {
  const hn::Repartition<int16_t, Words> halves;
  const hn::Rebind<int8_t, decltype(halves)> bytes;
  return hn::BitCast(Words(), hn::PromoteTo(halves, hn::LoadU(bytes, static_cast<const int8_t*>(from))));
}

/// Adds the two products of signed 16-bit values to each lane.
HWY_INLINE WordVector dot_pairs(WordVector sums, WordVector a, WordVector b) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  asm("vpdpwssd %2, %1, %0" : "+v"(sums.raw) : "v"(a.raw), "v"(b.raw));
  return sums;
#else
  const hn::Repartition<int16_t, Words> halves;
  WordVector rest = hn::Zero(Words());
  const WordVector first =
      hn::ReorderWidenMulAccumulate(Words(), hn::BitCast(halves, a), hn::BitCast(halves, b), hn::Zero(Words()), rest);
  sums = hn::Add(sums, hn::RearrangeToOddPlusEven(first, rest));
#if HWY_ARCH_X86
  asm("" : "+v"(sums.raw));  // GCC would regroup a chain of additions, and run out of registers
#endif
  return sums;
#endif
}

/// Adds the four products of bytes to each lane. The bytes of `b` are signed. Those of `a` are signed values plus
/// `kDotByteOffset`, so the caller subtracts that many times the sum of `b`.
template <class V>
HWY_INLINE V dot_bytes(V sums, [[maybe_unused]] V a, [[maybe_unused]] V b) {
  static_assert(kCompilesByteDot || sizeof(V) == 0, "widen the bytes, and use dot_pairs");
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  asm("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(a.raw), "v"(b.raw));
#elif HWY_ARCH_ARM_A64
  asm(".arch armv8.2-a+dotprod\nsdot %0.4s, %1.16b, %2.16b" : "+w"(sums.raw) : "w"(a.raw), "w"(b.raw));
#endif
  return sums;
}

}  // namespace tract::kernels::HWY_NAMESPACE::lanes
HWY_AFTER_NAMESPACE();

#endif
