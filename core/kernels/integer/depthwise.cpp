#include "core/kernels/integer/depthwise.h"

#include "core/kernels/dispatch.h"
#include "core/kernels/dot_product.h"
#include "core/kernels/integer/tuning.h"

#define HWY_TARGET_INCLUDE "core/kernels/integer/depthwise.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/integer/requantiser-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {

using namespace lanes;

namespace {

// One block of each line. `kTaps` is 0 for any number.
template <bool kBytes, size_t kTaps>
struct DepthwiseLines {
  // Each lane of `taps` holds two channels of one tap, and then the same two of the next.
  HWY_INLINE static void add_taps(WordVector taps, const int32_t* weights, WordVector& first, WordVector& second) {
    if constexpr (kBytes) {
      // Zeros among the weights leave out the other channel.
      first = dot_bytes(first, taps, load_words(weights));
      second = dot_bytes(second, taps, load_words(weights + kLanes));
    } else {
      const hn::Repartition<uint16_t, Words> halves;
      const auto pairs = hn::BitCast(halves, taps);
      first = dot_pairs(first, hn::BitCast(Words(), hn::And(pairs, hn::Set(halves, 0xFF))), load_words(weights));
      second = dot_pairs(second, hn::BitCast(Words(), hn::ShiftRight<8>(pairs)), load_words(weights + kLanes));
    }
  }

  HWY_INLINE void add_pair(const uint8_t* window, size_t tap, BlockSums& sums) const {
    const hn::Repartition<uint16_t, Words> halves;
    const auto a = hn::BitCast(halves, hn::LoadU(Bytes(), window + taps[tap]));
    const auto b = hn::BitCast(halves, hn::LoadU(Bytes(), window + taps[tap + 1]));
    const int32_t* weights = packed + (1 + tap / 2) * kBlock;
    add_taps(hn::BitCast(Words(), hn::InterleaveLower(halves, a, b)), weights, sums.v[0], sums.v[1]);
    add_taps(hn::BitCast(Words(), hn::InterleaveUpper(halves, a, b)), weights + 2 * kLanes, sums.v[2], sums.v[3]);
  }

  HWY_INLINE BlockSums sums(size_t line) const {
    BlockSums sums = load_sums(packed);
    const uint8_t* window = staged + lines[line].staged + first;
    if constexpr (kTaps == 0) {
      for (size_t tap = 0; tap < taps.size(); tap += 2) add_pair(window, tap, sums);
    } else {
      TRACT_UNROLL
      for (size_t tap = 0; tap < kTaps; tap += 2) add_pair(window, tap, sums);
    }
    return sums;
  }

  HWY_INLINE BlockTarget target(size_t line) const {
    const size_t length = lines[line].length;
    return {out + lines[line].output + first, length - std::min(length, first)};
  }

  const IntegerDepthwise::Line* lines;
  std::span<const uint32_t> taps;
  const uint8_t* staged;
  uint8_t* out;
  const int32_t* packed;
  size_t first;
};

template <bool kBytes, size_t kTaps>
void run_blocks(const Requantiser& requantiser, size_t count, DepthwiseLines<kBytes, kTaps> lines) {
  for (size_t block = 0; block < requantiser.forms.size(); ++block) {
    requantise_lines<LaneOrder::Paired>(requantiser, block, count, lines);
    lines.packed += (1 + lines.taps.size() / 2) * kBlock;
    lines.first += kBlock;
  }
}

}  // namespace

void integer_depthwise_band(bool dots_bytes, const Requantiser& requantiser,
                            std::span<const IntegerDepthwise::Line> lines, std::span<const uint32_t> taps,
                            const int32_t* packed, const uint8_t* staged, uint8_t* out) {
  constexpr size_t kOf3x3 = 10;
  if constexpr (kCompilesByteDot) {
    if (dots_bytes && taps.size() == kOf3x3)
      return run_blocks<kCompilesByteDot, kOf3x3>(requantiser, lines.size(),
                                                  {lines.data(), taps, staged, out, packed, 0});
    if (dots_bytes)
      return run_blocks<kCompilesByteDot, 0>(requantiser, lines.size(), {lines.data(), taps, staged, out, packed, 0});
  }
  run_blocks<false, 0>(requantiser, lines.size(), {lines.data(), taps, staged, out, packed, 0});
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {
namespace {

// The weights less their zero points must be signed bytes.
bool can_dot_bytes(const WeightLayout& weights) {
  const auto is_centred = [&](int32_t zero_point) { return zero_point + sign_bit_of(weights.type) == 128; };
  return has_byte_dot(dot_product_isa()) && std::ranges::all_of(weights.zero_points, is_centred);
}

Staging depthwise_staging(const IntegerConvolution& conv) {
  const int to_unsigned = sign_bit_of(conv.input);
  return {.isa = dot_product_isa(),
          .window = conv.window,
          .channels = conv.input_channels(),
          .type = conv.input,
          .offset = can_dot_bytes(conv.weights) ? to_unsigned - 128 + kDotByteOffset : to_unsigned,
          .phases = conv.window.x.output > 1 ? conv.window.x.stride : 1};
}

}  // namespace

bool IntegerDepthwise::supports(const IntegerConvolution& conv) {
  return conv.weights.inputs == 1 && conv.weights.groups == conv.weights.outputs && bytes_of(conv.input) == 1 &&
         conv.spread_y == 1 && conv.spread_x == 1 && conv.requantisation &&
         Requantiser::supports(*conv.requantisation, conv.result) && depthwise_staging(conv).is_compact();
}

IntegerDepthwise::IntegerDepthwise(const IntegerConvolution& conv, const std::byte* weights, int32_t zero_point)
    : dots_bytes_(can_dot_bytes(conv.weights)),
      staging_(depthwise_staging(conv)),
      line_pixels_(pixels_per_line(staging_.channels, conv.window.x.output, staging_.isa)),
      requantiser_(*conv.requantisation, staging_.channels, line_pixels_ * staging_.channels, LaneOrder::Paired,
                   staging_.isa) {
  const WindowAxis &y = conv.window.y, &x = conv.window.x;
  const size_t channels = staging_.channels;
  band_rows_ = staging_.band_rows(tuning::kIntegerBandOfL1.of(cache_sizes().l1));
  worker_bytes_ = round_up(staging_.band_bytes(band_rows_) + Staging::kSlack, kCacheLine);
  for (size_t row = 0; row < band_rows_; ++row) {
    for (size_t column = 0; column < x.output; column += line_pixels_) {
      lines_.push_back({static_cast<uint32_t>(row * y.stride * staging_.row_bytes() + column * channels),
                        static_cast<uint32_t>((row * x.output + column) * channels),
                        static_cast<uint32_t>(std::min(line_pixels_, x.output - column) * channels)});
    }
  }
  for (size_t tap = 0; tap < y.kernel * x.kernel; ++tap)
    taps_.push_back(static_cast<uint32_t>(staging_.tap_offset(tap / x.kernel, tap % x.kernel)));
  if (taps_.size() % 2 != 0) taps_.push_back(taps_.back());
  pack(conv, weights, zero_point);
}

void IntegerDepthwise::pack(const IntegerConvolution& conv, const std::byte* weights, int32_t zero_point) {
  const WeightLayout& layout = conv.weights;
  const size_t lanes = sum_lanes(staging_.isa), size = 4 * lanes, block_words = (1 + taps_.size() / 2) * size;
  const size_t blocks = requantiser_.forms.size();
  const auto height = static_cast<ptrdiff_t>(conv.window.y.kernel),
             width = static_cast<ptrdiff_t>(conv.window.x.kernel);
  const uint8_t sign_bit = sign_bit_of(layout.type);
  packed_ = AlignedBytes(blocks * block_words * sizeof(uint32_t));
  auto* packed = reinterpret_cast<uint32_t*>(packed_.data());
  std::fill_n(packed, blocks * block_words, 0);
  for (size_t block = 0; block < blocks; ++block) {
    for (size_t slot = 0; slot < size; ++slot) {
      const size_t element = element_at(LaneOrder::Paired, lanes, slot / lanes, slot % lanes);
      const size_t channel = (block * size + element) % staging_.channels;
      const auto* from =
          reinterpret_cast<const uint8_t*>(weights) + static_cast<ptrdiff_t>(channel) * layout.output_stride;
      uint32_t* to = packed + block * block_words + slot;
      const int32_t centre = layout.zero_point(channel) + sign_bit;
      int64_t sum = 0;
      for (ptrdiff_t y = 0, tap = 0; y < height; ++y) {
        for (ptrdiff_t x = 0; x < width; ++x, ++tap) {
          const int32_t weight = (from[y * layout.y_stride + x * layout.x_stride] ^ sign_bit) - centre;
          const uint32_t bits = dots_bytes_ ? (weight & 0xFF) << (element % 2 * 8) : weight & 0xFFFF;
          to[(1 + tap / 2) * size] |= bits << (tap % 2 * 16);
          sum += weight;
        }
      }
      const uint64_t bias = conv.bias.empty() ? 0 : conv.bias[channel];
      *to = static_cast<uint32_t>(bias - sum * (zero_point + staging_.offset));
    }
  }
}

void IntegerDepthwise::run(const IntegerRun& run) const {
  const WindowGeometry& window = staging_.window;
  const size_t row_size = window.x.output * staging_.channels, lines_per_row = lines_.size() / band_rows_;
  const size_t cycles = lines_per_row * requantiser_.forms.size() * (2 * taps_.size() + tuning::kRequantiseBlockCycles);
  split_work(run.threads, window.batch * window.y.output, cycles, [&](size_t begin, size_t end, int worker) {
    std::byte* staged = run.scratch + worker * worker_bytes_;
    staging_.for_each_band({begin, end}, band_rows_, [&](size_t image, Interval rows) {
      staging_.run(run.input, image, rows, run.zero_point, staged);
      std::byte* out = run.output + (image * window.y.output + rows.begin) * row_size;
      TRACT_DISPATCH_TO(staging_.isa, integer_depthwise_band)
      (dots_bytes_, requantiser_, std::span(lines_).first(rows.size() * lines_per_row), taps_,
       reinterpret_cast<const int32_t*>(packed_.data()), reinterpret_cast<const uint8_t*>(staged),
       reinterpret_cast<uint8_t*>(out));
    });
  });
}

}  // namespace tract::kernels
#endif
