#include "core/kernels/scaled/scaled_weights.h"

#include "core/kernels/dispatch.h"
#include "core/kernels/dot_product.h"

#define HWY_TARGET_INCLUDE "core/kernels/scaled/scaled_weights.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/scaled/rounding-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {
namespace {

using namespace lanes;
using Operands = BlockFormat::Operands;

/// A vector of columns in a panel of floats.
struct Columns {
  const BlockFormat& format;
  size_t taps;
  const float* data;
  size_t width;

  HWY_INLINE Vector at(size_t tap, size_t channel) const {
    return channel < format.channels ? load(data + (tap * format.channels + channel) * width) : splat(0);
  }
};

/// What a unit of the rounded weights stands for.
Vector scales_of(const Columns& columns) {
  const BlockFormat& format = columns.format;
  Vector largest = splat(1e-32F);  // so that the scale and its inverse are normal floats
  for (size_t row = 0; row < columns.taps * format.channels; ++row) {
    largest = hn::Max(largest, hn::Abs(load(columns.data + row * columns.width)));
  }
  if (format.operands != Operands::Pairs) return hn::Div(largest, splat(127));

  // Norms are taken relative to the largest weight, so that no square overflows.
  const Vector inverse = hn::Div(splat(1), largest);
  Vector most_squares = splat(0);
  for (size_t tap = 0; tap < columns.taps; ++tap) {
    for (size_t first = 0; first < format.channels; first += format.block_channels()) {
      Vector squares = splat(0);
      for (size_t i = 0; i < format.block_channels(); ++i) {
        const Vector relative = hn::Mul(columns.at(tap, first + i), inverse);
        squares = hn::MulAdd(relative, relative, squares);
      }
      most_squares = hn::Max(most_squares, squares);
    }
  }
  return hn::Mul(largest, hn::Max(splat(1 / kMaxInputNorm), hn::Div(hn::Sqrt(most_squares), splat(kMaxWeightNorm))));
}

template <size_t Group, int Bits>
void round_columns(const Columns& columns, Vector factor, std::byte* to) {
  const BlockFormat& format = columns.format;
  const WordVector offset = hn::Set(Words(), Group == 4 ? kDotByteOffset : 0);
  for (size_t tap = 0; tap < columns.taps; ++tap) {
    for (size_t first = 0; first < format.channels; first += format.block_channels()) {
      for (size_t word = 0; word < format.words; ++word, to += columns.width * Group * Bits / 8) {
        WordVector values[Group];
        TRACT_UNROLL for (size_t g = 0; g < Group; ++g) {
          values[g] = hn::Add(round_times(columns.at(tap, first + g * format.words + word), factor), offset);
        }
        if constexpr (Group * Bits == 32) {
          hn::StoreU(join_fields<Bits>(values), Words(), reinterpret_cast<int32_t*>(to));
        } else {
          const hn::Rebind<uint16_t, Words> halves;
          const WordVector pairs = hn::And(join_fields<Bits>(values), hn::Set(Words(), 0xffff));
          hn::StoreU(hn::DemoteTo(halves, pairs), halves, reinterpret_cast<uint16_t*>(to));
        }
      }
    }
  }
}

}  // namespace

void round_panels(const Panels& floats, size_t taps, const BlockFormat& format, std::byte* to, float* scales) {
  const size_t depth = taps * format.blocks * format.words;
  for (size_t index = 0; index < floats.layout.panels; ++index) {
    const Interval panel = floats.layout.panel(index);
    const size_t width = round_up(panel.size(), kLanes);
    for (size_t column = 0; column < width; column += kLanes) {
      const Columns columns = {format, taps, floats.data + panel.begin * floats.layout.depth + column, width};
      const Vector scale = scales_of(columns);
      store(scale, scales + panel.begin + column);
      const Vector factor = hn::Div(splat(1), scale);
      std::byte* first = to + (panel.begin * depth + column) * format.weight_bytes();
      switch (format.operands) {
        case Operands::Pairs: round_columns<2, 16>(columns, factor, first); break;
        case Operands::WidenedBytes: round_columns<2, 8>(columns, factor, first); break;
        case Operands::Bytes: round_columns<4, 8>(columns, factor, first);
      }
    }
  }
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {

ScaledWeights::ScaledWeights(const PackedTaps& floats, size_t taps, const BlockFormat& format)
    : format_(format),
      layout_(taps * format.blocks * format.words, floats.layout().columns, format.isa),
      memory_(layout_.size() * format.weight_bytes()),
      column_scales_(layout_.padded_columns()) {
  const size_t step = floats.panels_per_packing();
  const AlignedFloats scratch(floats.layout().floats_of_any(step));
  for (size_t panel = 0; panel < layout_.panels; panel += step) {
    const size_t column = panel * layout_.width;
    TRACT_DISPATCH_TO(format.isa, round_panels)
    (floats.pack({panel, std::min(panel + step, layout_.panels)}, scratch.data()), taps, format,
     memory_.data() + column * layout_.depth * format.weight_bytes(), column_scales_.data() + column);
  }
  floats.done_packing();
}

}  // namespace tract::kernels
#endif
