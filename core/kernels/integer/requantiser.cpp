#include "core/kernels/integer/requantiser.h"

#include <cmath>
#include <numeric>

#include "core/kernels/dispatch.h"
#include "core/kernels/integer/tuning.h"
#include "core/kernels/sizes.h"

#define HWY_TARGET_INCLUDE "core/kernels/integer/requantiser.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/integer/requantiser-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {

using namespace lanes;

namespace {

struct StoredLines {
  HWY_INLINE BlockSums sums(size_t line) const { return load_sums(from + line * sums_stride); }
  HWY_INLINE BlockTarget target(size_t line) const {
    return {out + line * out_stride, std::min(width, total - line * out_stride)};
  }

  const int32_t* from;
  size_t sums_stride;
  uint8_t* out;
  size_t out_stride, width, total;
};

}  // namespace

// `total` is the number of elements from `out` to the end of the last line.
void requantise_stored(const Requantiser& requantiser, size_t block, const int32_t* sums, size_t sums_stride,
                       uint8_t* out, size_t total) {
  const size_t length = requantiser.length;
  const StoredLines lines{sums, sums_stride, out, length, std::min(kBlock, length - block * kBlock), total};
  requantise_lines<LaneOrder::Natural>(requantiser, block, divide_up(total, length), lines);
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {
namespace {

using Form = Requantiser::Form;

// The constants of one vector of sums.
class LaneConstants {
 public:
  LaneConstants(std::byte* data, size_t lanes) : data_(data), lanes_(lanes) {}

  void set(Form form, size_t lane, const Factor& factor) const {
    if (form == Form::F32) return put(0, lane, static_cast<float>(factor.real));
    if (form == Form::F64) return put(0, lane, factor.real);
    const auto [mantissa, exponent] = factor.fixed;
    const int right = std::clamp(-exponent, 0, 31);
    put(lane % 2, lane / 2, int64_t{mantissa});
    if (form == Form::Rectified) {
      // Both roundings are one addition, and taking the product's upper half is the first bit of the shift.
      put(2 + lane % 2, lane / 2, (int64_t{1} << 30) + (int64_t{1} << (30 + right)));
      put(4, lane, std::max(right - 1, 0));
    } else {
      put(2, lane, std::clamp(exponent, 0, 31));
      put(3, lane, (1U << right) - 1);
      put(4, lane, right);
    }
  }

 private:
  template <class T>
  void put(size_t vector, size_t index, T value) const {
    std::memcpy(data_ + vector * lanes_ * sizeof(int32_t) + index * sizeof value, &value, sizeof value);
  }

  std::byte* data_;
  size_t lanes_;
};

}  // namespace

size_t pixels_per_line(size_t channels, size_t pixels, Isa isa) {
  const size_t block = 4 * sum_lanes(isa), count = std::min(block / std::gcd(channels, block), pixels);
  return count * channels <= tuning::kMaxIntegerLineBlocks * block ? count : 1;
}

bool Requantiser::supports(const Requantisation& requantisation, Stored result) {
  const auto is_plain = [](const Factor& factor) { return factor.real >= 0 && factor.real < 0x1p30; };
  return bytes_of(result) == 1 && requantisation.rounding != Rounding::FixedWide &&
         std::ranges::all_of(requantisation.factors, is_plain);
}

Requantiser::Requantiser(const Requantisation& requantisation, size_t channels, size_t length, LaneOrder order, Isa isa)
    : isa(isa),
      length(length),
      forms(divide_up(length, 4 * sum_lanes(isa))),
      low(static_cast<int16_t>(requantisation.low - requantisation.zero_point)),
      high(static_cast<int16_t>(requantisation.high - requantisation.zero_point)),
      zero_point(static_cast<int16_t>(requantisation.zero_point)) {
  const size_t lanes = sum_lanes(isa), vector_bytes = kConstants * lanes * sizeof(int32_t);
  constants = AlignedBytes(forms.size() * 4 * vector_bytes);
  std::memset(constants.data(), 0, forms.size() * 4 * vector_bytes);
  std::vector<const Factor*> factors(4 * lanes);
  for (size_t block = 0, channel = 0; block < forms.size(); ++block) {
    for (const Factor*& factor : factors) {
      factor = &requantisation.factor(channel);
      if (++channel == channels) channel = 0;
    }
    const auto is_small = [](const Factor* factor) {
      return factor->fixed.exponent < 0 || factor->fixed.mantissa == 0;
    };
    const Form fixed = low >= 0 && std::ranges::all_of(factors, is_small) ? Form::Rectified : Form::Fixed;
    const Rounding rounding = requantisation.rounding;
    forms[block] = rounding == Rounding::F32 ? Form::F32 : rounding == Rounding::F64 ? Form::F64 : fixed;
    for (size_t vector = 0; vector < 4; ++vector) {
      const LaneConstants to(constants.data() + (block * 4 + vector) * vector_bytes, lanes);
      for (size_t lane = 0; lane < lanes; ++lane)
        to.set(forms[block], lane, *factors[element_at(order, lanes, vector, lane)]);
    }
  }
}

void Requantiser::run(const int32_t* sums, size_t count, uint8_t* out) const {
  const size_t size = 4 * sum_lanes(isa);
  for (size_t block = 0, first = 0; first < std::min(length, count); ++block, first += size)
    TRACT_DISPATCH_TO(isa, requantise_stored)(*this, block, sums + first, length, out + first, count - first);
}

void Requantiser::run_block(size_t block, const int32_t* sums, size_t lines, uint8_t* out) const {
  const size_t size = 4 * sum_lanes(isa), first = block * size;
  TRACT_DISPATCH_TO(isa, requantise_stored)(*this, block, sums, size, out + first, lines * length - first);
}

}  // namespace tract::kernels
#endif
