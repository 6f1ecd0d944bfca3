// The vector forms of rescale.h. Include after <hwy/highway.h>, in a file that is compiled without fused multiply-adds.

#if defined(TRACT_KERNELS_INTEGER_REQUANTISER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRACT_KERNELS_INTEGER_REQUANTISER_INL_H
#undef TRACT_KERNELS_INTEGER_REQUANTISER_INL_H
#else
#define TRACT_KERNELS_INTEGER_REQUANTISER_INL_H
#endif

#include "core/kernels/integer/bytes-inl.h"
#include "core/kernels/integer/requantiser.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE::lanes {

using Longs = hn::Repartition<int64_t, Words>;

/// The sums of a block.
struct BlockSums {
  WordVector v[4];
};

HWY_INLINE BlockSums load_sums(const int32_t* at) {
  return {{load_words(at), load_words(at + kLanes), load_words(at + 2 * kLanes), load_words(at + 3 * kLanes)}};
}

/// Where a block's bytes go.
struct BlockTarget {
  uint8_t* out;
  size_t count;
};

/// `FixedFactor::times`, with a factor for each lane.
struct FixedLanes {
  HWY_INLINE static FixedLanes of(FixedFactor factor) {
    const int right = std::clamp(-factor.exponent, 0, 31);
    const WordVector mantissa = hn::Set(Words(), factor.mantissa);
    return {mantissa, mantissa, hn::Set(Words(), std::clamp(factor.exponent, 0, 31)),
            hn::Set(Words(), static_cast<int32_t>((1U << right) - 1)), hn::Set(Words(), right)};
  }

  HWY_INLINE WordVector times(WordVector x) const {
    const Words d;
    x = hn::Shl(x, left);
    const auto half = hn::Set(Longs(), int64_t{1} << 30);
    const auto even = hn::Add(hn::MulEven(x, even_mantissas), half);
    const auto odd = hn::Add(hn::MulEven(hn::Shuffle2301(x), odd_mantissas), half);
    const auto even_bits = hn::BitCast(hn::RebindToUnsigned<Longs>(), even);
    const WordVector high =
        hn::OddEven(hn::BitCast(d, hn::Add(odd, odd)), hn::BitCast(d, hn::ShiftRight<31>(even_bits)));
    const WordVector rest = hn::Add(hn::And(high, dropped_bits), hn::ShiftRight<31>(high));
    return hn::Sub(hn::Shr(high, right), hn::VecFromMask(d, hn::Gt(rest, hn::ShiftRight<1>(dropped_bits))));
  }

  /// Both lie in the even lanes.
  WordVector even_mantissas, odd_mantissas;
  WordVector left, dropped_bits, right;
};

template <class V>
HWY_INLINE auto round_f64_product(V sums, WordVector factors) {
  const hn::Repartition<double, Words> reals;
  const auto product = hn::Mul(hn::PromoteTo(reals, sums), hn::BitCast(reals, factors));
  const auto below_half = hn::CopySignToAbs(hn::Set(reals, 0.5 - 0x1p-54), product);
  return hn::DemoteTo(hn::Half<Words>(), hn::Add(product, below_half));  // truncates and saturates
}

/// `c` is as `Requantiser` lays it out for that form.
template <Requantiser::Form kForm>
HWY_INLINE WordVector rescaled(WordVector sums, const WordVector (&c)[Requantiser::kConstants]) {
  const Words d;
  if constexpr (kForm == Requantiser::Form::Rectified) {
    const auto even = hn::BitCast(d, hn::Add(hn::MulEven(sums, c[0]), hn::BitCast(Longs(), c[2])));
    const auto odd = hn::BitCast(d, hn::Add(hn::MulEven(hn::Shuffle2301(sums), c[1]), hn::BitCast(Longs(), c[3])));
    return hn::Shr(hn::OddEven(odd, hn::Shuffle2301(even)), c[4]);
  } else if constexpr (kForm == Requantiser::Form::Fixed) {
    return FixedLanes{c[0], c[1], c[2], c[3], c[4]}.times(sums);
  } else if constexpr (kForm == Requantiser::Form::F64) {
    const hn::Half<Words> half;
    return hn::Combine(d, round_f64_product(hn::UpperHalf(half, sums), c[1]),
                       round_f64_product(hn::LowerHalf(half, sums), c[0]));
  } else {
    return hn::NearestInt(hn::Mul(hn::ConvertTo(Floats(), sums), hn::BitCast(Floats(), c[0])));
  }
}

/// Clamps rescaled sums, and makes bytes of them.
class Narrower {
 public:
  /// The bounds are less the zero point.
  HWY_INLINE Narrower(int16_t low, int16_t high, int16_t zero_point)
      : low_(hn::Set(Halves(), low)),
        high_(hn::Set(Halves(), high)),
        zero_point_(hn::Set(Bytes(), static_cast<uint8_t>(zero_point))) {}

  template <LaneOrder kOrder>
  HWY_INLINE void store(const BlockSums& sums, BlockTarget target) const {
    const auto even = hn::Min(hn::Max(hn::ReorderDemote2To(Halves(), sums.v[0], sums.v[2]), low_), high_);
    const auto odd = hn::Min(hn::Max(hn::ReorderDemote2To(Halves(), sums.v[1], sums.v[3]), low_), high_);
    ByteVector bytes = hn::BitCast(Bytes(), hn::OrAnd(hn::ShiftLeft<8>(odd), even, hn::Set(Halves(), 0xFF)));
    if constexpr (kOrder == LaneOrder::Natural) bytes = unpaired(bytes);
    store_up_to(Bytes(), hn::Add(bytes, zero_point_), target.out, target.count);
  }

 private:
  using Halves = hn::Repartition<int16_t, Words>;

  HWY_INLINE static ByteVector unpaired(ByteVector bytes) {
    alignas(16) static constexpr uint8_t kByVector[] = {0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15};
    bytes = hn::TableLookupBytes(bytes, hn::LoadDup128(Bytes(), kByVector));
    if constexpr (kLanes == 4) return bytes;
    static constexpr int32_t kOf8[] = {0, 4, 1, 5, 2, 6, 3, 7};
    static constexpr int32_t kOf16[] = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    const auto words = hn::SetTableIndices(Words(), kLanes == 8 ? kOf8 : kOf16);
    return hn::BitCast(Bytes(), hn::TableLookupLanes(hn::BitCast(Words(), bytes), words));
  }

  hn::Vec<Halves> low_, high_;
  ByteVector zero_point_;
};

template <Requantiser::Form kForm, LaneOrder kOrder, class Lines>
HWY_NOINLINE void requantise_in_form(const Requantiser& requantiser, size_t block, size_t count, const Lines lines) {
  const auto* from = reinterpret_cast<const int32_t*>(requantiser.constants.data());
  WordVector constants[4][Requantiser::kConstants];
  TRACT_UNROLL
  for (size_t i = 0; i < 4 * Requantiser::kConstants; ++i) {
    constants[i / Requantiser::kConstants][i % Requantiser::kConstants] =
        load_words(from + (block * 4 * Requantiser::kConstants + i) * kLanes);
  }
  const Narrower narrower(requantiser.low, requantiser.high, requantiser.zero_point);
  for (size_t line = 0; line < count; ++line) {
    const BlockTarget target = lines.target(line);
    if (target.count == 0) continue;
    BlockSums sums = lines.sums(line);
    TRACT_UNROLL
    for (size_t v = 0; v < 4; ++v) sums.v[v] = rescaled<kForm>(sums.v[v], constants[v]);
    narrower.store<kOrder>(sums, target);
  }
}

/// Stores that block of `count` lines. `lines` gives each one's `sums` and `target`.
template <LaneOrder kOrder, class Lines>
HWY_INLINE void requantise_lines(const Requantiser& requantiser, size_t block, size_t count, const Lines& lines) {
  using enum Requantiser::Form;
  switch (requantiser.forms[block]) {
    case Rectified: return requantise_in_form<Rectified, kOrder>(requantiser, block, count, lines);
    case Fixed: return requantise_in_form<Fixed, kOrder>(requantiser, block, count, lines);
    case F64: return requantise_in_form<F64, kOrder>(requantiser, block, count, lines);
    case F32: return requantise_in_form<F32, kOrder>(requantiser, block, count, lines);
  }
}

}  // namespace tract::kernels::HWY_NAMESPACE::lanes
HWY_AFTER_NAMESPACE();

#endif
