#include "core/kernels/conv/one_row.h"

#include <bit>
#include <cstdint>
#include <utility>

#include "core/kernels/conv/row_passes.h"
#include "core/kernels/dispatch.h"

#define HWY_TARGET_INCLUDE "core/kernels/conv/one_row.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/math-inl.h"
#include "core/kernels/non_zeros-inl.h"
#include "core/kernels/tuning.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {
namespace {

using namespace lanes;

constexpr size_t kWidth = kPanelVectors * kLanes;

struct FloatReader {
  HWY_INLINE Vector read(size_t position, size_t /*column*/) const { return load(weights + position); }
  const float* weights;
};

struct ByteReader {
  HWY_INLINE Vector read(size_t position, size_t column) const {
    const auto wide =
        hn::PromoteTo(hn::RebindToSigned<Floats>(), hn::LoadU(hn::Rebind<int8_t, Floats>(), levels + position));
    return hn::Mul(hn::ConvertTo(Floats(), wide), load(scales + column));
  }
  const int8_t* levels;
  const float* scales;
};

template <size_t Count, class Reader>
HWY_INLINE void multiply_panels(const Product& p, size_t depth, Reader b, size_t column, bool skips_zeros) {
  constexpr size_t kVectors = Count * kPanelVectors;
  Vector sums[kVectors];
  TRACT_UNROLL for (size_t v = 0; v < kVectors; ++v) sums[v] = splat(0);
  for (size_t first = 0; first < depth; first += kMaskBits) {
    const size_t count = std::min(kMaskBits, depth - first);
    const float* values = p.a + first;
    const size_t start = column * depth + first * kWidth;
    for (uint64_t bits = skips_zeros ? find_non_zeros(values, count) : ~0ULL >> (kMaskBits - count); bits != 0;
         bits &= bits - 1) {
      const size_t k = std::countr_zero(bits);
      const Vector value = splat(values[k]);
      TRACT_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        const size_t row = start + (v / kPanelVectors * depth + k) * kWidth;
        sums[v] = hn::MulAdd(value, b.read(row + v % kPanelVectors * kLanes, column + v * kLanes), sums[v]);
      }
    }
  }
  TRACT_UNROLL for (size_t v = 0; v < kVectors; ++v) {
    if (p.bias != nullptr) sums[v] = hn::Add(sums[v], load(p.bias + column + v * kLanes));
    if (p.addend != nullptr) sums[v] = hn::Add(sums[v], load(p.addend + column + v * kLanes));
    store(math::clamp(sums[v], splat(p.min), splat(p.max)), p.c + column + v * kLanes);
  }
}

template <class Reader>
size_t multiply_whole_panels(const Product& p, const PanelLayout& layout, Reader b, bool skips_zeros, bool backwards) {
  constexpr size_t kGroup = tuning::kBusySums / kPanelVectors;
  const size_t panels = layout.whole_panels();
  size_t panel = 0;
  for (const size_t grouped = panels / kGroup * kGroup; panel < grouped; panel += kGroup) {
    multiply_panels<kGroup>(p, layout.depth, b, (backwards ? grouped - kGroup - panel : panel) * kWidth, skips_zeros);
  }
  if constexpr (kGroup > 2) {
    for (; panel + 2 <= panels; panel += 2) multiply_panels<2>(p, layout.depth, b, panel * kWidth, skips_zeros);
  }
  if (panel < panels) multiply_panels<1>(p, layout.depth, b, panel * kWidth, skips_zeros);
  return panels;
}

}  // namespace

/// Gives the number of panels that it has done: all that are of the usual width. `bytes`, unless it is null, stands for
/// a matrix of which `b` is the part from `column` on.
size_t multiply_row(const Product& p, const Panels& b, const ByteWeights* bytes, size_t column, bool skips_zeros,
                    bool backwards) {
  if (bytes == nullptr) return multiply_whole_panels(p, b.layout, FloatReader{b.data}, skips_zeros, backwards);
  const ByteReader reader = {bytes->levels.data() + column * b.layout.depth, bytes->scales.data() + column};
  return multiply_whole_panels(p, b.layout, reader, skips_zeros, backwards);
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {

bool OneRow::covers(const ConvPart& part) {
  return part.window.output_pixels() == 1 && part.window.y.is_identity() && part.window.x.is_identity();
}

OneRow::OneRow(ConvPart part)
    : part_(std::move(part)),
      weights_(part_.filter->packed(part_.taps, part_.output_channel)),
      product_{.rows = 1},
      row_floats_(round_up(part_.taps.inputs(), kLineFloats)) {
  if (weights_.is_small()) return;
  panels_per_packing_ = weights_.panels_per_packing();
  packing_floats_ = weights_.layout().floats_of_any(panels_per_packing_);
}

const ByteWeights* OneRow::byte_weights() const {
  if (weights_.is_small()) return nullptr;
  std::call_once(has_sought_bytes_, [&] { bytes_ = ByteWeights::of(weights_.stored()); });
  return bytes_ ? &*bytes_ : nullptr;
}

void OneRow::run(const LayerRun& run) const {
  const PanelLayout& layout = weights_.layout();
  const bool stored = weights_.begin_run(packing_floats_ != 0);
  const ByteWeights* bytes = stored ? byte_weights() : nullptr;
  const Destination to(run.output, run.output_stride, *part_.epilogue, run.operands,
                       Destination::InRegisters::AddAndClamp);
  const float* row = run.input.at(0, part_.input_channel);
  if (run.input_scale != nullptr) {
    scale_pixels(layout.isa, {row, 0}, 1, layout.depth, run.input_scale, run.scratch);
    row = run.scratch;
  }

  // Going back and forth, as the steps of a recurrence then do, finds the last weights still in cache.
  const bool backwards = !went_backwards_.load(std::memory_order_relaxed);
  went_backwards_.store(backwards, std::memory_order_relaxed);

  const auto multiply_by = [&](const Panels& weights, size_t column) {
    const size_t channel = part_.output_channel + column;
    Product product = product_;
    product.a = row;
    product.c = to.at(part_.first_pixel, channel);
    product.bias = part_.filter->bias(channel);
    if (to.addend.data != nullptr) product.addend = to.addend.at(part_.first_pixel, channel);
    product.min = to.min;
    product.max = to.max;
    const size_t done = TRACT_DISPATCH_TO(layout.isa, multiply_row)(product, weights, bytes, column,
                                                                    stored && weights_.stored_all_finite(), backwards);
    multiply_from_panel(done, product, weights);
    to.finish({part_.first_pixel, 1, 1, {channel, channel + weights.layout.columns}});
  };
  const size_t tasks = task_count(2 * layout.cycles_per_row(), layout.panels / 4, run.workers());
  if (stored && tasks == 1) return multiply_by(weights_.stored(), 0);
  run.for_each(tasks, [&](size_t task, int worker) {
    const Interval mine = part_of(layout.panels, task, tasks, 4);
    if (stored) return multiply_by(weights_.stored().slice(mine), layout.span(mine).begin);
    for (size_t panel = mine.begin; panel < mine.end; panel += panels_per_packing_) {
      const Interval some = {panel, std::min(panel + panels_per_packing_, mine.end)};
      multiply_by(weights_.pack(some, run.scratch + row_floats_ + worker * packing_floats_), layout.span(some).begin);
    }
  });
  if (!stored) weights_.done_packing();
}

}  // namespace tract::kernels
#endif
