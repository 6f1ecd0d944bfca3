#include "core/kernels/integer/elements.h"

#include "core/kernels/dispatch.h"

#define HWY_TARGET_INCLUDE "core/kernels/integer/elements.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/integer/requantiser-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {

using namespace lanes;

namespace {

// Within what 16 bits less a zero point can be. A NaN gives the lower end.
HWY_INLINE Vector bounded(Vector x) {
  const Vector least = splat(-0x1p17F);
  return hn::IfThenElse(hn::Gt(x, least), hn::Min(x, splat(0x1p17F)), least);
}

template <class T>
void quantise_as(const float* x, size_t count, float scale, int32_t zero_point, bool ties_to_even, T* out) {
  const hn::Rebind<T, Words> narrow;
  for (size_t i = 0; i < count; i += kLanes) {
    const Vector steps = bounded(hn::Div(load_up_to(Floats(), x + i, count - i), splat(scale)));
    const WordVector whole =
        ties_to_even ? hn::NearestInt(steps)
                     : hn::ConvertTo(Words(), hn::Add(steps, hn::CopySignToAbs(splat(0.5F - 0x1p-25F), steps)));
    store_up_to(narrow, hn::DemoteTo(narrow, hn::Add(whole, hn::Set(Words(), zero_point))), out + i, count - i);
  }
}

template <class T>
void dequantise_as(const T* x, size_t count, const float* scales, bool scales_each, int32_t zero_point, float* out) {
  const hn::Rebind<T, Words> narrow;
  const Vector only_scale = splat(*scales);
  for (size_t i = 0; i < count; i += kLanes) {
    const WordVector steps =
        hn::Sub(hn::PromoteTo(Words(), load_up_to(narrow, x + i, count - i)), hn::Set(Words(), zero_point));
    const Vector scale = scales_each ? load_up_to(Floats(), scales + i, count - i) : only_scale;
    store_up_to(Floats(), hn::Mul(hn::ConvertTo(Floats(), steps), scale), out + i, count - i);
  }
}

// An operand's bytes less their zero point, in `LaneOrder::Paired`.
class CentredBytes {
 public:
  HWY_INLINE explicit CentredBytes(const BytePairs::Operand& operand)
      : sign_bit_(hn::Set(Bytes(), sign_bit_of(operand.type))),
        zero_point_(hn::Set(Words(), operand.zero_point + sign_bit_of(operand.type))) {}

  HWY_INLINE BlockSums load(const uint8_t* from, size_t count) const {
    const hn::Repartition<uint16_t, Words> halves;
    const auto pairs = hn::BitCast(halves, hn::Xor(load_up_to(Bytes(), from, count), sign_bit_));
    const WordVector low = hn::BitCast(Words(), hn::InterleaveLower(halves, pairs, hn::Zero(halves)));
    const WordVector high = hn::BitCast(Words(), hn::InterleaveUpper(halves, pairs, hn::Zero(halves)));
    const WordVector byte = hn::Set(Words(), 0xFF);
    return {{hn::Sub(hn::And(low, byte), zero_point_), hn::Sub(hn::ShiftRight<8>(low), zero_point_),
             hn::Sub(hn::And(high, byte), zero_point_), hn::Sub(hn::ShiftRight<8>(high), zero_point_)}};
  }

 private:
  ByteVector sign_bit_;
  WordVector zero_point_;
};

// One operand's factor is exactly a half, so a shift or a product does for that one: `exact`.
struct FixedSum {
  HWY_INLINE WordVector operator()(WordVector exact, WordVector other) const {
    const WordVector scaled = other_factor.times(hn::Shl(other, headroom));
    return result.times(hn::Add(hn::Mul(exact, exact_factor), hn::Sub(hn::Xor(scaled, other_sign), other_sign)));
  }

  WordVector exact_factor, headroom, other_sign;
  FixedLanes other_factor, result;
};

struct FixedProduct {
  HWY_INLINE WordVector operator()(WordVector a, WordVector b) const { return result.times(hn::Mul(a, b)); }

  FixedLanes result;
};

struct RealPair {
  HWY_INLINE WordVector operator()(WordVector a, WordVector b) const {
    const Vector left = hn::Mul(hn::ConvertTo(Floats(), a), x), right = hn::Mul(hn::ConvertTo(Floats(), b), y);
    return hn::NearestInt(bounded(hn::Div(adds ? hn::Add(left, right) : hn::Mul(left, right), result)));
  }

  Vector x, y, result;
  bool adds;
};

template <class Function>
HWY_NOINLINE void combine(const BytePairs& job, const uint8_t* a, const uint8_t* b, size_t count, uint8_t* out,
                          const Function function) {
  const CentredBytes x(job.x), y(job.y);
  const auto zero_point = static_cast<int16_t>(job.result.zero_point);
  const Narrower narrower(static_cast<int16_t>(job.low - zero_point), static_cast<int16_t>(job.high - zero_point),
                          zero_point);
  for (size_t i = 0; i < count; i += kBlock) {
    BlockSums values = x.load(a + i, count - i);
    const BlockSums others = y.load(b + i, count - i);
    TRACT_UNROLL
    for (size_t v = 0; v < 4; ++v) values.v[v] = function(values.v[v], others.v[v]);
    narrower.store<LaneOrder::Paired>(values, {out + i, count - i});
  }
}

}  // namespace

void quantise_floats(const float* x, size_t count, float scale, int32_t zero_point, bool ties_to_even, Stored type,
                     std::byte* out) {
  if (type == Stored::I8) return quantise_as(x, count, scale, zero_point, ties_to_even, reinterpret_cast<int8_t*>(out));
  if (type == Stored::U8)
    return quantise_as(x, count, scale, zero_point, ties_to_even, reinterpret_cast<uint8_t*>(out));
  quantise_as(x, count, scale, zero_point, ties_to_even, reinterpret_cast<int16_t*>(out));
}

void dequantise_integers(Stored type, const std::byte* x, size_t count, const float* scales, bool scales_each,
                         int32_t zero_point, float* out) {
  if (type == Stored::I8)
    return dequantise_as(reinterpret_cast<const int8_t*>(x), count, scales, scales_each, zero_point, out);
  if (type == Stored::U8)
    return dequantise_as(reinterpret_cast<const uint8_t*>(x), count, scales, scales_each, zero_point, out);
  dequantise_as(reinterpret_cast<const int16_t*>(x), count, scales, scales_each, zero_point, out);
}

void look_up_bytes(Stored type, const uint8_t* table, const uint8_t* x, size_t count, uint8_t* out) {
  const Bytes d;
  const uint8_t sign_bit = sign_bit_of(type);
  size_t i = 0;
  // A shuffle looks in 16 entries, so it takes 16 of them, which only wide vectors repay.
  for (; kLanes > 4 && i + kBlock <= count; i += kBlock) {
    const ByteVector index = hn::Xor(hn::LoadU(d, x + i), hn::Set(d, sign_bit));
    const ByteVector column = hn::And(index, hn::Set(d, 15)), row = hn::Xor(index, column);
    ByteVector found = hn::Zero(d);
    TRACT_UNROLL
    for (size_t first = 0; first < 256; first += 16) {
      found = hn::IfThenElse(hn::Eq(row, hn::Set(d, static_cast<uint8_t>(first))),
                             hn::TableLookupBytes(hn::LoadDup128(d, table + first), column), found);
    }
    hn::StoreU(found, d, out + i);
  }
  for (; i < count; ++i) out[i] = table[x[i] ^ sign_bit];
}

void combine_bytes(const BytePairs& job, const uint8_t* a, const uint8_t* b, size_t count, uint8_t* out) {
  using enum BytePairs::Kind;
  const FixedLanes result = FixedLanes::of(job.result.factor.fixed);
  if (job.kind == Multiply) return combine(job, a, b, count, out, FixedProduct{result});
  if (job.kind == AddF32 || job.kind == MultiplyF32) {
    const RealPair pair{splat(static_cast<float>(job.x.factor.real)), splat(static_cast<float>(job.y.factor.real)),
                        splat(static_cast<float>(job.result.factor.real)), job.kind == AddF32};
    return combine(job, a, b, count, out, pair);
  }
  BytePairs ordered = job;
  int32_t signs[] = {1, job.kind == Subtract ? -1 : 1};
  if (job.x.factor.real != 0.5) {
    std::swap(ordered.x, ordered.y);
    std::swap(a, b);
    std::swap(signs[0], signs[1]);
  }
  const FixedSum sum{hn::Set(Words(), signs[0] * (1 << (job.headroom - 1))), hn::Set(Words(), job.headroom),
                     hn::Set(Words(), signs[1] < 0 ? -1 : 0), FixedLanes::of(ordered.y.factor.fixed), result};
  combine(ordered, a, b, count, out, sum);
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {

void quantise_floats(const float* x, size_t count, float scale, int32_t zero_point, bool ties_to_even, Stored type,
                     std::byte* out) {
  TRACT_DISPATCH(quantise_floats)(x, count, scale, zero_point, ties_to_even, type, out);
}

void dequantise_integers(Stored type, const std::byte* x, size_t count, const float* scales, bool scales_each,
                         int32_t zero_point, float* out) {
  TRACT_DISPATCH(dequantise_integers)(type, x, count, scales, scales_each, zero_point, out);
}

void look_up(Stored type, const std::byte* table, size_t entry_bytes, const std::byte* x, size_t count,
             std::byte* out) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(x);
  const auto copy_entries = [&]<class Entry>(Entry) {
    const auto* entries = reinterpret_cast<const Entry*>(table);
    auto* to = reinterpret_cast<Entry*>(out);
    for (size_t i = 0; i < count; ++i)
      to[i] = entries[type == Stored::I16 ? reinterpret_cast<const int16_t*>(x)[i] - INT16_MIN
                                          : bytes[i] ^ sign_bit_of(type)];
  };
  if (entry_bytes == 4) return copy_entries(uint32_t{});
  if (entry_bytes == 2) return copy_entries(uint16_t{});
  if (type == Stored::I16) return copy_entries(uint8_t{});
  TRACT_DISPATCH(look_up_bytes)
  (type, reinterpret_cast<const uint8_t*>(table), bytes, count, reinterpret_cast<uint8_t*>(out));
}

void look_up_pairs(const uint8_t* table, const std::byte* a, const std::byte* b, size_t count, std::byte* out) {
  for (size_t i = 0; i < count; ++i)
    out[i] = std::byte{table[std::to_integer<size_t>(a[i]) + 256 * std::to_integer<size_t>(b[i])]};
}

void BytePairs::run(const uint8_t* a, const uint8_t* b, size_t count, uint8_t* out) const {
  TRACT_DISPATCH(combine_bytes)(*this, a, b, count, out);
}

}  // namespace tract::kernels
#endif
