#include <cstring>

#include "core/kernels/dispatch.h"
#include "core/kernels/element_loops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/conversion_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using lanes::Floats;
using lanes::kCount;
using lanes::splat;
using lanes::Vector;
using Ints = hn::RebindToSigned<Floats>;
using IntVector = hn::Vec<Ints>;

// Highway's stand-in for the f16 instructions neither rounds nor keeps infinities.
constexpr bool kHasF16 = HWY_ARCH_X86 ? HWY_TARGET <= HWY_AVX2 : HWY_ARCH_ARM_A64;

HWY_INLINE IntVector ints(int32_t value) { return hn::Set(Ints(), value); }
HWY_INLINE IntVector bits_of(Vector v) { return hn::BitCast(Ints(), v); }
HWY_INLINE Vector from_bits(IntVector v) { return hn::BitCast(Floats(), v); }

template <class Narrow>
HWY_INLINE IntVector load_ints(const void* from) {
  return hn::PromoteTo(Ints(), hn::LoadU(hn::Rebind<Narrow, Floats>(), static_cast<const Narrow*>(from)));
}

template <class Narrow>
HWY_INLINE void store_ints(IntVector v, void* to) {
  const hn::Rebind<Narrow, Floats> d;
  hn::StoreU(hn::DemoteTo(d, v), d, static_cast<Narrow*>(to));
}

template <Storage storage>
HWY_INLINE Vector widen(const void* from) {
  const Floats d;
  if constexpr (storage == Storage::I32) {
    return hn::ConvertTo(d, hn::LoadU(Ints(), static_cast<const int32_t*>(from)));
  } else if constexpr (size_of(storage) == 1) {
    return hn::ConvertTo(d, load_ints<uint8_t>(from));
  } else if constexpr (storage == Storage::Bf16) {
    return from_bits(hn::ShiftLeft<16>(load_ints<uint16_t>(from)));
  } else if constexpr (kHasF16) {
    const auto raw = hn::LoadU(hn::Rebind<uint16_t, Floats>(), static_cast<const uint16_t*>(from));
    return hn::PromoteTo(d, hn::BitCast(hn::Rebind<hwy::float16_t, Floats>(), raw));
  } else {
    const IntVector raw = load_ints<uint16_t>(from);
    const IntVector size = hn::And(raw, ints(0x7FFF));
    const IntVector bias = hn::IfThenElse(hn::Lt(size, ints(0x7C00)), ints(112 << 23), ints(224 << 23));
    const IntVector subnormal = bits_of(hn::Mul(hn::ConvertTo(d, size), splat(0x1p-24F)));
    const IntVector value =
        hn::IfThenElse(hn::Lt(size, ints(0x400)), subnormal, hn::Add(hn::ShiftLeft<13>(size), bias));
    return from_bits(hn::Or(value, hn::ShiftLeft<16>(hn::Xor(raw, size))));
  }
}

/// Out of range it gives x86's result, and so TensorFlow's there, on every target.
HWY_INLINE IntVector truncate(Vector v) {
  return hn::ConvertTo(Ints(), hn::IfThenElse(hn::Lt(hn::Abs(v), splat(0x1p31F)), v, splat(-0x1p31F)));
}

/// `bits` without its lowest `kDropped`, rounded to the nearest, and to even on a tie.
template <int kDropped>
HWY_INLINE IntVector round_off(IntVector bits) {
  const IntVector odd = hn::And(hn::ShiftRight<kDropped>(bits), ints(1));
  return hn::ShiftRight<kDropped>(hn::Add(hn::Add(bits, ints((1 << (kDropped - 1)) - 1)), odd));
}

template <Storage storage>
HWY_INLINE void narrow(Vector v, void* to) {
  [[maybe_unused]] const auto nan = hn::RebindMask(Ints(), hn::IsNaN(v));
  if constexpr (storage == Storage::I32) {
    hn::StoreU(truncate(v), Ints(), static_cast<int32_t*>(to));
  } else if constexpr (storage == Storage::U8) {
    store_ints<uint8_t>(hn::And(truncate(v), ints(0xFF)), to);
  } else if constexpr (storage == Storage::Bool) {
    store_ints<uint8_t>(hn::IfThenZeroElse(hn::RebindMask(Ints(), hn::Eq(v, splat(0))), ints(1)), to);
  } else if constexpr (storage == Storage::Bf16) {
    store_ints<uint16_t>(hn::IfThenElse(nan, ints(0x7FC0), hn::And(round_off<16>(bits_of(v)), ints(0xFFFF))), to);
  } else if constexpr (kHasF16) {
    const hn::Rebind<uint16_t, Floats> raw;
    hn::StoreU(hn::BitCast(raw, hn::DemoteTo(hn::Rebind<hwy::float16_t, Floats>(), v)), raw,
               static_cast<uint16_t*>(to));
  } else {
    const Vector size = hn::Min(hn::Abs(v), splat(65536));
    const IntVector normal = round_off<13>(hn::Sub(bits_of(size), ints(112 << 23)));
    const IntVector subnormal = hn::NearestInt(hn::Mul(size, splat(0x1p24F)));
    const IntVector value = hn::IfThenElse(hn::Lt(bits_of(size), ints(113 << 23)), subnormal, normal);
    const IntVector sign = hn::And(hn::ShiftRight<16>(bits_of(v)), ints(0x8000));
    store_ints<uint16_t>(hn::IfThenElse(nan, ints(0x7E00), hn::Or(value, sign)), to);
  }
}

template <Storage storage>
void widen_all(void* out, const void* in, const void* /*b*/, const void* /*c*/, size_t count, unsigned /*moving*/) {
  auto* to = static_cast<float*>(out);
  const auto* from = static_cast<const char*>(in);
  for (; count >= kCount; count -= kCount, to += kCount, from += kCount * size_of(storage)) {
    lanes::store(widen<storage>(from), to);
  }
  if (count == 0) return;
  HWY_ALIGN char padded[kCount * 4] = {};
  std::memcpy(padded, from, count * size_of(storage));
  lanes::store_first(widen<storage>(padded), to, count);
}

template <Storage storage>
void narrow_all(void* out, const void* in, const void* /*b*/, const void* /*c*/, size_t count, unsigned moving) {
  auto* to = static_cast<char*>(out);
  const auto* from = static_cast<const float*>(in);
  for (; count >= kCount; count -= kCount, to += kCount * size_of(storage), from += (moving & 1) * kCount) {
    narrow<storage>(lanes::load(from), to);
  }
  if (count == 0) return;
  HWY_ALIGN char padded[kCount * 4];
  narrow<storage>(lanes::load_first(from, count), padded);
  std::memcpy(to, padded, count * size_of(storage));
}

}  // namespace

ElementLoop find_conversion(Storage storage, bool widening) {
  switch (storage) {
    case Storage::F16: return widening ? widen_all<Storage::F16> : narrow_all<Storage::F16>;
    case Storage::Bf16: return widening ? widen_all<Storage::Bf16> : narrow_all<Storage::Bf16>;
    case Storage::Bool: return widening ? widen_all<Storage::U8> : narrow_all<Storage::Bool>;
    case Storage::U8: return widening ? widen_all<Storage::U8> : narrow_all<Storage::U8>;
    case Storage::I32: return widening ? widen_all<Storage::I32> : narrow_all<Storage::I32>;
    default: break;
  }
  return element_loop(ElementFn::Copy);
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {

ElementLoop widening_loop(Storage storage) { return TRACT_DISPATCH(find_conversion)(storage, true); }
ElementLoop narrowing_loop(Storage storage) { return TRACT_DISPATCH(find_conversion)(storage, false); }

}  // namespace tract::kernels
#endif
