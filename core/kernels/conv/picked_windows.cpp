#include "core/kernels/conv/picked_windows.h"

#include <array>
#include <cstring>
#include <optional>
#include <utility>

#include "core/kernels/conv/row_passes.h"

namespace tract::kernels {
namespace {

/// Windows that are multiplied at once: a multiple of the height of every register tile.
constexpr size_t kRows = 24;

}  // namespace

struct PickedWindows::Task {
  const Pixels& input;
  const Destination& destination;
  const Route* routes;
  Interval pixels;
  float* scratch;
};

PickedWindows::PickedWindows(ConvPart part)
    : part_(std::move(part)),
      weights_(part_.filter->packed(part_.taps, part_.output_channel)),
      panels_per_packing_(weights_.panels_per_packing()) {
  const PanelLayout& layout = weights_.layout();
  packing_floats_ = layout.floats_of_any(panels_per_packing_);
  rows_floats_ = round_up(kRows * layout.depth, kLineFloats);
  sums_floats_ = round_up(kRows * (panels_per_packing_ * layout.width + layout.lanes), kLineFloats);
}

/// Calls `visit(pixels)` for neighbours in one line that take the route, at most `kRows` at a time.
template <class Visit>
void PickedWindows::for_each_stretch(const Task& task, Route route, Visit visit) const {
  const size_t width = part_.window.x.output;
  for (size_t first = task.pixels.begin, end = 0; first < task.pixels.end; first = end) {
    const void* found = std::memchr(task.routes + first, static_cast<int>(route), task.pixels.end - first);
    if (found == nullptr) return;
    first = static_cast<const Route*>(found) - task.routes;
    const size_t limit = std::min({task.pixels.end, first + kRows, (first / width + 1) * width});
    for (end = first + 1; end < limit && task.routes[end] == route;) ++end;
    visit(Interval{first, end});
  }
}

Block PickedWindows::block_of(Interval pixels, Interval columns) const {
  const auto& [batch, y, x] = part_.window;
  const size_t line = pixels.begin / x.output;
  return {part_.output_pixel(line / y.output, line % y.output, pixels.begin % x.output),
          part_.column_step,
          pixels.size(),
          {part_.output_channel + columns.begin, part_.output_channel + columns.end}};
}

void PickedWindows::gather(const Pixels& input, size_t pixel, float* row) const {
  const auto& [batch, y, x] = part_.window;
  const size_t channels = part_.taps.inputs(), line = pixel / x.output;
  const ptrdiff_t top = y.first_input(line % y.output), left = x.first_input(pixel % x.output);
  const Interval down = y.inside(top, y.kernel), across = x.inside(left, x.kernel);
  if (down.size() < y.kernel || across.size() < x.kernel) std::fill_n(row, weights_.layout().depth, 0.0F);
  if (across.size() == 0) return;
  for (size_t tap = down.begin; tap < down.end; ++tap) {
    const size_t first =
        (line / y.output * y.input + top + tap * y.dilation) * x.input + left + across.begin * x.dilation;
    copy_pixels(weights_.layout().isa, {input.at(first, part_.input_channel), input.stride * x.dilation}, across.size(),
                channels, row + (tap * x.kernel + across.begin) * channels, channels);
  }
}

void PickedWindows::write(const Task& task, const Block& block, Pixels sums) const {
  const Destination& to = task.destination;
  copy_pixels(weights_.layout().isa, sums, block.count, block.channels.size(), to.at(block.pixel, block.channels.begin),
              to.stride * block.pixel_step);
  to.finish(block);
}

void PickedWindows::run_panels(const Task& task, Interval panels) const {
  const size_t depth = weights_.layout().depth;
  const Interval columns = weights_.layout().span(panels);
  float* const rows = task.scratch + packing_floats_;
  float* const sums = rows + rows_floats_;
  std::optional<Panels> weights;
  const auto multiply_rows = [&](size_t count) {
    if (!weights) weights = weights_.pack(panels, task.scratch);
    multiply({.rows = count,
              .a = rows,
              .a_stride = depth,
              .c = sums,
              .c_stride = columns.size(),
              .bias = part_.filter->bias(part_.output_channel + columns.begin),
              .split_few_rows = false},
             *weights);
  };

  // Zeros give the bias, unless a weight is not finite.
  for_each_stretch(task, Route::Zeros, [&](Interval pixels) {
    if (!weights) {
      std::fill_n(rows, depth, 0.0F);
      multiply_rows(1);
    }
    write(task, block_of(pixels, columns), {sums, 0});
  });

  std::array<Block, kRows> blocks;
  size_t waiting_blocks = 0, waiting_rows = 0;
  const auto write_waiting = [&] {
    multiply_rows(std::exchange(waiting_rows, 0));
    const float* from = sums;
    for (const Block& block : std::span(blocks).first(std::exchange(waiting_blocks, 0))) {
      write(task, block, {from, columns.size()});
      from += block.count * columns.size();
    }
  };
  for_each_stretch(task, Route::Direct, [&](Interval pixels) {
    if (waiting_rows + pixels.size() > kRows) write_waiting();
    for (size_t pixel = pixels.begin; pixel < pixels.end; ++pixel)
      gather(task.input, pixel, rows + waiting_rows++ * depth);
    blocks.at(waiting_blocks++) = block_of(pixels, columns);
  });
  if (waiting_rows != 0) write_waiting();
}

void PickedWindows::run(const LayerRun& run, std::span<const Route> routes) const {
  if (routes.empty()) return;
  const PanelLayout& layout = weights_.layout();
  const Destination destination(run.output, run.output_stride, *part_.epilogue, run.operands,
                                Destination::InRegisters::Nothing);
  // Each task packs the weights that it needs, so they are cut first, and the pixels only for workers left over.
  const size_t column_parts = std::min(run.workers(), layout.panels), pixel_parts = run.workers() / column_parts;
  run.for_each(column_parts * pixel_parts, [&](size_t index, int worker) {
    const Task task = {run.input, destination, routes.data(), part_of(routes.size(), index / column_parts, pixel_parts),
                       run.scratch + scratch_floats(worker)};
    const Interval mine = part_of(layout.panels, index % column_parts, column_parts);
    for (size_t panel = mine.begin; panel < mine.end; panel += panels_per_packing_)
      run_panels(task, {panel, std::min(panel + panels_per_packing_, mine.end)});
  });
}

}  // namespace tract::kernels
