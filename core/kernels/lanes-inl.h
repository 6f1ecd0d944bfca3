// Vector types, partial loads and stores, and shuffles that the kernels share. Include after <hwy/highway.h>.

#if defined(TRACT_KERNELS_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRACT_KERNELS_LANES_INL_H
#undef TRACT_KERNELS_LANES_INL_H
#else
#define TRACT_KERNELS_LANES_INL_H
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE::lanes {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;
inline constexpr size_t kCount = hn::MaxLanes(Floats());

HWY_INLINE Vector splat(float value) { return hn::Set(Floats(), value); }
HWY_INLINE Vector load(const float* from) { return hn::LoadU(Floats(), from); }
HWY_INLINE void store(Vector v, float* to) { hn::StoreU(v, Floats(), to); }
HWY_INLINE float sum(Vector v) { return hn::GetLane(hn::SumOfLanes(Floats(), v)); }

/// For a value with a few uses, each of which GCC would otherwise give a load of its own.
HWY_INLINE Vector load_once(const float* from) {
  Vector v = load(from);
#if HWY_ARCH_X86
  asm("" : "+v"(v.raw));
#endif
  return v;
}

/// The first `count` floats, 0 < count <= kCount, then zeros. Touches no other memory.
HWY_INLINE Vector load_first(const float* from, size_t count) {
  const Floats d;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  return hn::MaskedLoad(hn::FirstN(d, count), d, from);
#else
  static_assert(kCount == 4);
  if (count == 4) return load(from);
  Vector v = hn::InsertLane(hn::Zero(d), 0, from[0]);
  if (count > 1) v = hn::InsertLane(v, 1, from[1]);
  return count > 2 ? hn::InsertLane(v, 2, from[2]) : v;
#endif
}

/// The same, with `rest` in the other lanes.
HWY_INLINE Vector load_first(const float* from, size_t count, Vector rest) {
  return hn::IfThenElse(hn::FirstN(Floats(), count), load_first(from, count), rest);
}

/// Stores the first `count` lanes, 0 < count <= kCount. Touches no other memory.
template <class D>
HWY_INLINE void store_first(D d, hn::Vec<D> v, float* to, size_t count) {
  constexpr size_t kLanes = hn::MaxLanes(D());
  if constexpr (kLanes == 16) {
    hn::BlendedStore(v, hn::FirstN(d, count), d, to);
  } else if (count == kLanes) {
    hn::StoreU(v, d, to);
  } else if constexpr (kLanes > 1) {
    // By halves, as AVX2's masked store is microcoded on some CPUs.
    const hn::Half<D> half;
    auto part = hn::LowerHalf(half, v);
    if (count > kLanes / 2) {
      hn::StoreU(part, half, to);
      part = hn::UpperHalf(half, v);
      to += kLanes / 2;
      count -= kLanes / 2;
    }
    store_first(half, part, to, count);
  }
}

HWY_INLINE void store_first(Vector v, float* to, size_t count) { store_first(Floats(), v, to, count); }

/// Transposes the 4 x 4 matrix that each 128-bit block of the four vectors holds.
template <class D, class V>
HWY_INLINE void transpose_blocks(D d, V& a, V& b, V& c, V& e) {
  const V ac_low = hn::InterleaveLower(d, a, c);
  const V ac_high = hn::InterleaveUpper(d, a, c);
  const V be_low = hn::InterleaveLower(d, b, e);
  const V be_high = hn::InterleaveUpper(d, b, e);
  a = hn::InterleaveLower(d, ac_low, be_low);
  b = hn::InterleaveUpper(d, ac_low, be_low);
  c = hn::InterleaveLower(d, ac_high, be_high);
  e = hn::InterleaveUpper(d, ac_high, be_high);
}

/// A vector whose 128-bit block k holds the four floats at `from + k * stride`.
template <class D>
HWY_INLINE hn::Vec<D> load_blocks(D d, const float* from, ptrdiff_t stride) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return hn::LoadU(d, from);
  } else {
    const hn::Half<D> half;
    constexpr ptrdiff_t kBlocks = hn::MaxLanes(D()) / 8;
    return hn::Combine(d, load_blocks(half, from + kBlocks * stride, stride), load_blocks(half, from, stride));
  }
}

/// The first four columns of as many rows as a vector has lanes, one column to a vector.
template <class D, class V>
HWY_INLINE void load_columns(D d, const float* from, ptrdiff_t row_stride, V& a, V& b, V& c, V& e) {
  a = load_blocks(d, from, 4 * row_stride);
  b = load_blocks(d, from + row_stride, 4 * row_stride);
  c = load_blocks(d, from + 2 * row_stride, 4 * row_stride);
  e = load_blocks(d, from + 3 * row_stride, 4 * row_stride);
  transpose_blocks(d, a, b, c, e);
}

}  // namespace tract::kernels::HWY_NAMESPACE::lanes
HWY_AFTER_NAMESPACE();

#endif
