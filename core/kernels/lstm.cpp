#include "core/kernels/lstm.h"

#include <algorithm>
#include <cstring>

#include "core/kernels/dispatch.h"
#include "core/kernels/split_work.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/lstm.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/math-inl.h"
#include "core/kernels/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {

using namespace lanes;

void advance_lstm(const Lstm::Step& given, size_t first_block, size_t end_block) {
  constexpr size_t kRow = 4 * kLanes;
  const Lstm::Step step = given;
  const size_t units = step.units;
  const bool is_bounded = step.cell_bound < std::numeric_limits<float>::infinity();
  for (size_t visit = first_block; visit < end_block; ++visit) {
    const size_t block = step.backwards ? first_block + end_block - 1 - visit : visit;
    const size_t unit = block * kLanes;
    const size_t count = std::min(kLanes, units - unit);
    for (size_t sequence = 0; sequence < step.sequences; ++sequence) {
      const float* weights = step.weights + block * (units + 1) * kRow;
      const float* bias = weights + units * kRow;
      const float* frame = step.frame + sequence * 4 * units + unit;
      const float* h = step.h + sequence * units;
      Vector even[4];
      Vector odd[4];
      TRACT_UNROLL for (size_t gate = 0; gate < 4; ++gate) {
        __builtin_prefetch(frame + step.gates[gate]);
        even[gate] = odd[gate] = splat(0);
      }
      for (const float* end = h + units / 2 * 2; h < end; h += 2, weights += 2 * kRow) {
        TRACT_UNROLL for (size_t gate = 0; gate < 4; ++gate) {
          even[gate] = hn::MulAdd(splat(h[0]), load(weights + gate * kLanes), even[gate]);
        }
        TRACT_UNROLL for (size_t gate = 0; gate < 4; ++gate) {
          odd[gate] = hn::MulAdd(splat(h[1]), load(weights + kRow + gate * kLanes), odd[gate]);
        }
      }
      Vector z[4];
      TRACT_UNROLL for (size_t gate = 0; gate < 4; ++gate) {
        if (units % 2 != 0) even[gate] = hn::MulAdd(splat(h[0]), load(weights + gate * kLanes), even[gate]);
        // The bias joins the finished sum, so that a large one does not round each term.
        const Vector offset = hn::Add(load_first(frame + step.gates[gate], count), load(bias + gate * kLanes));
        z[gate] = hn::Add(hn::Add(even[gate], odd[gate]), offset);
      }
      const size_t at = sequence * units + unit;
      Vector c = hn::MulAdd(math::sigmoid(z[1]), load_first(step.c + at, count), math::gate(z[2], z[0]));
      if (is_bounded) c = math::max(math::min(c, splat(step.cell_bound)), splat(-step.cell_bound));
      store_first(c, step.c + at, count);
      store_first(math::gate(c, z[3]), step.next_h + at, count);
    }
  }
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {

Lstm::Lstm(const Matrix& recurrent, const float* bias, Gates gates)
    : gates_(gates), units_(recurrent.rows), advance_(TRACT_DISPATCH(advance_lstm)) {
  const size_t lanes = PanelLayout(1, 1).lanes;
  blocks_ = divide_up(units_, lanes);
  weights_ = AlignedFloats(blocks_ * (units_ + 1) * 4 * lanes);
  float* to = weights_.data();
  for (size_t unit = 0; unit < units_; unit += lanes) {
    const size_t count = std::min(lanes, units_ - unit);
    for (size_t row = 0; row <= units_; ++row) {
      for (const size_t gate : gates) {
        std::memcpy(to, row == units_ ? bias + gate + unit : recurrent.at(row, gate + unit), count * sizeof(float));
        to = std::fill_n(to + count, lanes - count, 0.0F);
      }
    }
  }
}

void Lstm::run(const Run& run, Threads* threads) const {
  const size_t size = run.sequences * units_;
  Step step = {weights_.data(), gates_,  units_, run.sequences, run.frames,
               run.h,           nullptr, run.c,  false,         run.cell_bound};
  for (size_t time = 0; time < run.steps; ++time, step.frame += 4 * size) {
    step.next_h = run.history != nullptr ? run.history + time * size : time % 2 == 0 ? run.scratch : run.h;
    // Going back and forth finds the last weights still in cache.
    step.backwards = time % 2 != 0;
    split_work(threads, blocks_, 4 * size, [&](size_t first, size_t end, int) { advance_(step, first, end); });
    step.h = step.next_h;
  }
  if (step.h != run.h) std::copy_n(step.h, size, run.h);
}

}  // namespace tract::kernels
#endif
