#include "core/kernels/conv/pool.h"

#include <utility>

#include "core/kernels/conv/row_passes.h"
#include "core/kernels/dispatch.h"

#define HWY_TARGET_INCLUDE "core/kernels/conv/pool.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/math-inl.h"
#include "core/kernels/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {
namespace {

using namespace lanes;

/// The part of one window that is inside the image.
struct Patch {
  const float* first;
  size_t rows;
  size_t row_step;
  size_t columns;
  size_t column_step;
};

template <PoolLayer::Kind kKind, size_t Vectors>
HWY_INLINE void pool_channels(const Patch& patch, size_t channel, size_t count, float* to) {
  constexpr bool kMax = kKind == PoolLayer::Kind::Max;
  Vector results[Vectors];
  TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) results[v] = splat(kMax ? -math::kInfinity : 0);
  for (size_t row = 0; row < patch.rows; ++row) {
    const float* from = patch.first + row * patch.row_step + channel;
    for (size_t column = 0; column < patch.columns; ++column, from += patch.column_step) {
      TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) {
        const Vector value = Vectors == 1 ? load_first(from, count) : load(from + v * kLanes);
        results[v] = kMax ? math::max(results[v], value) : hn::Add(results[v], value);
      }
    }
  }
  const Vector size = splat(static_cast<float>(patch.rows * patch.columns));
  TRACT_UNROLL for (size_t v = 0; v < Vectors; ++v) {
    store_first(kMax ? results[v] : hn::Div(results[v], size), to + channel + v * kLanes, count);
  }
}

template <PoolLayer::Kind kKind>
void pool_line(const WindowAxis x, Patch patch, size_t input_stride, size_t channels, float* to, size_t to_stride) {
  const float* line = patch.first;
  for (size_t pixel = 0; pixel < x.output; ++pixel, to += to_stride) {
    const Interval taps = x.inside(x.first_input(pixel), x.kernel);
    patch.first = line + (x.first_input(pixel) + taps.begin * x.dilation) * input_stride;
    patch.columns = taps.size();
    size_t c = 0;
    for (; c + 4 * kLanes <= channels; c += 4 * kLanes) pool_channels<kKind, 4>(patch, c, kLanes, to);
    for (; c + 2 * kLanes <= channels; c += 2 * kLanes) pool_channels<kKind, 2>(patch, c, kLanes, to);
    for (; c < channels; c += kLanes) pool_channels<kKind, 1>(patch, c, std::min(kLanes, channels - c), to);
  }
}

}  // namespace

void pool_lines(PoolLayer::Kind kind, const WindowGeometry& window, size_t channels, Pixels input, Interval lines,
                const Destination& to) {
  const auto& [batch, y, x] = window;
  const auto run_line =
      kind == PoolLayer::Kind::Max ? pool_line<PoolLayer::Kind::Max> : pool_line<PoolLayer::Kind::Average>;
  for (size_t line = lines.begin; line < lines.end; ++line) {
    const ptrdiff_t top = y.first_input(line % y.output);
    const Interval taps = y.inside(top, y.kernel);
    const size_t first_line = line / y.output * y.input + top + taps.begin * y.dilation;
    const Patch patch = {input.at(first_line * x.input, 0), taps.size(), y.dilation * x.input * input.stride, 0,
                         x.dilation * input.stride};
    run_line(x, patch, input.stride, channels, to.at(line * x.output, 0), to.stride);
    to.finish({line * x.output, 1, x.output, {0, channels}});
  }
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {

PoolLayer::PoolLayer(Kind kind, const WindowGeometry& window, size_t channels, Epilogue epilogue)
    : kind_(kind), window_(window), channels_(channels), epilogue_(with_repeated_constants(std::move(epilogue))) {}

void PoolLayer::run(const LayerRun& run) const {
  const Destination to(run.output, run.output_stride, epilogue_, run.operands, Destination::InRegisters::Nothing);
  const size_t lines = window_.batch * window_.y.output;
  const size_t cycles = window_.output_pixels() * window_.y.kernel * window_.x.kernel * divide_up(channels_, 8);
  const size_t tasks = task_count(cycles, lines, run.workers());
  run.for_each(tasks, [&](size_t task, int) {
    const Interval mine = part_of(lines, task, tasks);
    if (!window_.y.is_identity() || !window_.x.is_identity())
      return TRACT_DISPATCH_TO(isa_, pool_lines)(kind_, window_, channels_, run.input, mine, to);
    const size_t width = window_.x.output;
    for (size_t pixel = mine.begin * width; pixel < mine.end * width; pixel += width) {
      copy_pixels(isa_, {run.input.at(pixel, 0), run.input.stride}, width, channels_, to.at(pixel, 0), to.stride);
      to.finish({pixel, 1, width, {0, channels_}});
    }
  });
}

}  // namespace tract::kernels
#endif
