#include "core/kernels/scaled/round_inputs.h"

#include <array>
#include <cmath>
#include <limits>

#include "core/kernels/dispatch.h"
#include "core/kernels/dot_product.h"
#include "core/kernels/tuning.h"

#define HWY_TARGET_INCLUDE "core/kernels/scaled/round_inputs.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/scaled/rounding-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {
namespace {

using namespace lanes;

/// Within these, a block's squares and its scaled sums stay in the range of f32.
constexpr float kLeastBound = 1e-15F, kMostBound = 1e18F;
/// Other blocks are measured again. One below the first is taken as that large, which errs by under 1e-32.
constexpr float kLeastElement = 1e-30F, kMostElement = 1e27F;

/// Lane i of the result joins all the lanes of vector i, in an order that is the same for each.
template <class D, class Join>
HWY_INLINE hn::Vec<D> join_lanes(D d, hn::Vec<D> (&v)[kLanes], Join join) {
  TRACT_UNROLL for (size_t count = kLanes / 2; count > 0; count /= 2) {
    TRACT_UNROLL for (size_t i = 0; i < count; ++i) {
      v[i] = join(hn::ConcatEven(d, v[2 * i + 1], v[2 * i]), hn::ConcatOdd(d, v[2 * i + 1], v[2 * i]));
    }
  }
  return v[0];
}

HWY_NOINLINE float bound_of_extreme_block(const float* x, size_t count, bool is_norm) {
  float largest = kLeastElement;
  for (size_t i = 0; i < count; ++i) {
    if (std::isnan(x[i])) return x[i];
    largest = std::max(largest, std::abs(x[i]));
  }
  if (largest > kMostElement) return std::numeric_limits<float>::infinity();
  return is_norm ? largest * std::sqrt(static_cast<float>(count)) : largest;
}

/// Rounds a vector's worth of blocks at a time, so that their bounds and scales are one vector. Blocks of the
/// largest size, which are the commonest, have their loops unrolled.
template <size_t Group, bool AreFull>
class BlockRounder {
 public:
  static constexpr bool kUsesNorm = Group == 2;
  static constexpr float kLimit = kUsesNorm ? kMaxInputNorm : 127;

  BlockRounder(const BlockFormat& format, float* to)
      : words_(format.words), block_floats_(format.block_floats()), to_(to) {}

  /// `x` has `count` floats, which are fewer than a block's only in the last block of a pixel.
  HWY_INLINE void add(const float* x, size_t count) {
    if (HWY_UNLIKELY(count < Group * words())) {
      std::fill(std::copy_n(x, count, padded_[waiting_]), padded_[waiting_] + Group * words(), 0.0F);
      x = padded_[waiting_];
    }
    blocks_[waiting_] = x;
    if (++waiting_ == kLanes) flush();
  }

  bool finish() {
    if (waiting_ != 0) flush();
    return all_fit_;
  }

 private:
  size_t words() const { return AreFull ? (kUsesNorm ? tuning::kPairBlock : tuning::kByteBlock) / Group : words_; }

  /// Sums of squares, or largest magnitudes. The magnitudes are compared as integers, so that a NaN wins.
  static HWY_INLINE Vector join(Vector a, Vector b) {
    if constexpr (kUsesNorm) return hn::Add(a, b);
    return hn::BitCast(Floats(), hn::Max(hn::BitCast(Words(), a), hn::BitCast(Words(), b)));
  }
  static HWY_INLINE Vector take_in(Vector so_far, Vector x) {
    return kUsesNorm ? hn::MulAdd(x, x, so_far) : join(so_far, hn::Abs(x));
  }

  HWY_INLINE Vector measure(const float* x) const {
    const size_t count = Group * words();
    Vector even = splat(0), odd = splat(0);
    size_t i = 0;
    _Pragma("GCC unroll 4") for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
      even = take_in(even, load(x + i));
      odd = take_in(odd, load(x + i + kLanes));
    }
    for (; i < count; i += kLanes) even = take_in(even, load_first(x + i, std::min(kLanes, count - i)));
    return join(even, odd);
  }

  HWY_INLINE bool is_all_zeros(const float* x) const {
    const size_t count = Group * words();
    Vector bits = splat(0);
    for (size_t i = 0; i < count; i += kLanes) bits = hn::Or(bits, load_first(x + i, std::min(kLanes, count - i)));
    return hn::AllTrue(Floats(), hn::Eq(bits, splat(0)));
  }

  HWY_INLINE Vector bounds() {
    Vector measures[kLanes];
    for (size_t i = 0; i < kLanes; ++i) measures[i] = i < waiting_ ? measure(blocks_[i]) : splat(1);
    Vector all = join_lanes(Floats(), measures, [](Vector a, Vector b) HWY_ATTR { return join(a, b); });
    if constexpr (kUsesNorm) all = hn::Sqrt(all);
    if (HWY_LIKELY(hn::AllTrue(Floats(), hn::And(hn::Ge(all, splat(kLeastBound)), hn::Le(all, splat(kMostBound))))))
      return all;
    HWY_ALIGN float each[kLanes];
    store(all, each);
    for (size_t i = 0; i < waiting_; ++i) {
      if (each[i] >= kLeastBound && each[i] <= kMostBound) continue;
      each[i] = is_all_zeros(blocks_[i]) ? 1 : bound_of_extreme_block(blocks_[i], Group * words(), kUsesNorm);
      all_fit_ &= !std::isinf(each[i]);
    }
    return load(each);
  }

  /// Gives `kDotByteOffset` times the bytes, summed in each lane.
  HWY_INLINE WordVector round_block(const float* x, Vector factor, float* to) const {
    const size_t words = this->words();
    const size_t ahead = kLanes * Group * words;  // the next blocks, if the pixels are dense
    WordVector total = hn::Zero(Words());
    const auto round_words = [&](size_t i, auto load_some) HWY_ATTR {
      WordVector values[Group];
      TRACT_UNROLL for (size_t g = 0; g < Group; ++g) {
        __builtin_prefetch(x + g * words + i + ahead);
        values[g] = round_times(load_some(x + g * words + i), factor);
      }
      const WordVector word = join_fields<32 / Group>(values);
      if constexpr (Group == 4 && kDotByteOffset != 0) {
        total = dot_bytes<std::enable_if_t<Group == 4, WordVector>>(
            total, hn::Set(Words(), static_cast<int32_t>(kDotByteOffset * 0x01010101U)), word);
      }
      return hn::BitCast(Floats(), word);
    };
    size_t i = 0;
    _Pragma("GCC unroll 4") for (; i + kLanes <= words; i += kLanes) {
      store(round_words(i, [](const float* from) HWY_ATTR { return load(from); }), to + i);
    }
    if (const size_t rest = words - i; rest != 0) {
      store_first(round_words(i, [rest](const float* from) HWY_ATTR { return load_first(from, rest); }), to + i, rest);
    }
    return total;
  }

  void flush() {
    const Vector bound = bounds();
    HWY_ALIGN float factors[kLanes], scales[kLanes];
    store(hn::Div(splat(kLimit), bound), factors);
    store(hn::Mul(bound, splat(1 / kLimit)), scales);
    const size_t count = waiting_, words = this->words(), stride = block_floats_;
    float* const to = to_;
    WordVector totals[kLanes];
    for (size_t i = 0; i < count; ++i) {
      totals[i] = round_block(blocks_[i], splat(factors[i]), to + i * stride);
      to[i * stride + words] = scales[i];
    }
    if constexpr (Group == 4) {
      for (size_t i = count; i < kLanes; ++i) totals[i] = hn::Zero(Words());
      const WordVector sums =
          join_lanes(Words(), totals, [](WordVector a, WordVector b) HWY_ATTR { return hn::Add(a, b); });
      HWY_ALIGN int32_t starts[kLanes];
      hn::Store(hn::Neg(sums), Words(), starts);
      for (size_t i = 0; i < count; ++i) std::memcpy(to + i * stride + words + 1, starts + i, sizeof(int32_t));
    }
    to_ += count * stride;
    waiting_ = 0;
  }

  size_t words_;
  size_t block_floats_;
  float* to_;
  size_t waiting_ = 0;
  bool all_fit_ = true;
  const float* blocks_[kLanes];
  float padded_[kLanes][std::max(tuning::kPairBlock, tuning::kByteBlock)];
};

template <size_t Group, bool AreFull>
bool round_pixels(const BlockFormat& format, Pixels from, size_t count, float* to) {
  BlockRounder<Group, AreFull> rounder(format, to);
  const size_t channels = format.channels, step = format.block_channels();
  for (size_t pixel = 0; pixel < count; ++pixel) {
    for (size_t channel = 0; channel < channels; channel += step)
      rounder.add(from.at(pixel, channel), channels - channel);
  }
  return rounder.finish();
}

}  // namespace

bool round_inputs(const BlockFormat& format, Pixels from, size_t count, float* to) {
  const size_t channels = format.block_channels();
  if (format.group() == 4) {
    constexpr size_t kGroup = kCompilesByteDot ? 4 : 2;
    return (channels == tuning::kByteBlock ? round_pixels<kGroup, true> : round_pixels<kGroup, false>)(format, from,
                                                                                                       count, to);
  }
  return (channels == tuning::kPairBlock ? round_pixels<2, true> : round_pixels<2, false>)(format, from, count, to);
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {

bool round_inputs(const BlockFormat& format, Pixels from, size_t count, float* to) {
  return TRACT_DISPATCH_TO(format.isa, round_inputs)(format, from, count, to);
}

}  // namespace tract::kernels
#endif
