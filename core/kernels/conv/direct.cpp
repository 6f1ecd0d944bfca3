#include "core/kernels/conv/direct.h"

#include <array>
#include <cstdint>
#include <utility>

#include "core/kernels/conv/row_passes.h"
#include "core/kernels/sparse_rows.h"
#include "core/kernels/tuning.h"

namespace tract::kernels {
namespace {

/// How many rows to take through all the panels at once.
size_t choose_block_rows(const PanelLayout& layout, size_t floats_per_row) {
  const CacheSizes cache = cache_sizes();
  const size_t row_bytes = std::max<size_t>(floats_per_row, 1) * sizeof(float);
  // Weights that stay in L2 are cheap to read again, so a block can be small enough to stay in L1.
  const size_t rows =
      layout.size() * sizeof(float) <= tuning::kResidentWeightsOfL2.of(cache.l2)
          ? std::max<size_t>(tuning::kRowBlockOfL1.of(cache.l1) / (row_bytes + layout.columns * sizeof(float)),
                             tuning::kMinRowsInL1)
          : std::max<size_t>(tuning::kRowBlockOfL2.of(cache.l2) / row_bytes, tuning::kMinRowsInL2);
  return std::min(rows, tuning::kMaxBlockRows) / layout.tile_rows * layout.tile_rows;
}

bool narrow_is_faster(const PanelLayout& layout, size_t taps, size_t rows) {
  const std::optional<size_t> narrow = NarrowMatrix::cycles_per_row(layout, taps);
  size_t plain = layout.cycles_per_row();
  if (layout.columns <= layout.lanes) plain = tuning::kOneVectorSlowdown.of(plain);
  return narrow && rows > tuning::kFewRows && *narrow * round_up(rows, layout.tile_rows) < plain * rows;
}

}  // namespace

struct DirectConv::Task {
  const LayerRun& run;
  const Destination& destination;
  const float* image;
  float* scratch;
  bool weights_are_stored;
};

DirectConv::DirectConv(ConvPart part, size_t input_stride)
    : part_(std::move(part)),
      weights_(part_.filter->packed(part_.taps, part_.output_channel)),
      consecutive_outputs_(part_.outputs_are_consecutive()),
      cycles_(cost(part_)) {
  const auto& [batch, y, x] = part_.window;
  const size_t channels = part_.taps.inputs();
  const bool padded = y.is_padded() || x.is_padded();
  pixel_stride_ = padded ? channels : input_stride;
  line_stride_ = pixel_stride_ * (padded ? x.reach() : x.input);
  image_stride_ = line_stride_ * (padded ? y.reach() : y.input);
  if (padded) {
    padded_floats_ = round_up(batch * image_stride_, kLineFloats);
  } else {
    origin_ = part_.input_channel + y.first_input(0) * line_stride_ + x.first_input(0) * pixel_stride_;
  }
  evenly_spaced_ = (y.is_identity() && x.is_identity()) || (batch == 1 && y.output == 1);

  // Neighbouring taps make one run of floats, which matters most where the channels are few.
  const size_t runs_per_line = x.dilation == 1 && pixel_stride_ == channels ? 1 : x.kernel;
  for (size_t row = 0; row < y.kernel; ++row) {
    for (size_t column = 0; column < runs_per_line; ++column) {
      tap_offsets_.push_back(row * y.dilation * line_stride_ + column * x.dilation * pixel_stride_);
    }
  }

  const PanelLayout& layout = weights_.layout();
  const size_t rows = part_.window.output_pixels();
  if (narrow_is_faster(layout, tap_offsets_.size(), rows)) {
    std::vector<Matrix> taps;
    for (size_t tap = 0; tap < y.kernel * x.kernel; ++tap)
      taps.push_back(part_.taps.at(tap / x.kernel, tap % x.kernel));
    narrow_.emplace(taps, tap_offsets_.size(), part_.filter->scale(part_.output_channel));
  }
  block_rows_ = choose_block_rows(layout, channels * y.kernel * std::min(x.kernel, x.stride));
  if (sparse_scratch_floats(layout, tap_offsets_.size(), rows) != 0) {
    block_rows_ = std::max(block_rows_, tuning::kSparseBlockRows);
    sparse_floats_ = sparse_scratch_floats(layout, tap_offsets_.size(), std::min(rows, block_rows_));
  }
  prefetch_ = !weights_.is_small();
  first_run_packs_ = !weights_.is_small() && rows <= tuning::kMaxBlocksToPackInPassing * block_rows_;
  panels_per_packing_ = weights_.panels_per_packing();
  if (first_run_packs_) packing_floats_ = layout.floats_of_any(panels_per_packing_);
  if (y.is_identity() && x.is_identity()) rows_floats_ = round_up(std::min(rows, block_rows_) * channels, kLineFloats);
}

size_t DirectConv::cost(const ConvPart& part) {
  const PanelLayout layout(part.taps.height * part.taps.width * part.taps.inputs(), part.taps.outputs());
  const size_t narrow = NarrowMatrix::cycles_per_row(layout, part.taps.height).value_or(SIZE_MAX);
  // A single row waits for its weights.
  return std::max<size_t>(part.window.output_pixels(), 2) * std::min(narrow, layout.cycles_per_row());
}

size_t DirectConv::scratch_floats(size_t workers) const { return padded_floats_ + workers * worker_floats(); }

void DirectConv::pad_input(const LayerRun& run, float* padded) const {
  const WindowGeometry& window = part_.window;
  const WindowAxis& x = window.x;
  const size_t height = window.y.reach();
  const Interval columns = WindowAxis{.input = x.input}.inside(-x.pad, x.reach());
  const size_t lines = window.batch * height;
  const size_t tasks = task_count(padded_floats_ / 4, lines, run.workers());
  run.for_each(tasks, [&](size_t task, int) {
    const Interval mine = part_of(lines, task, tasks);
    for (size_t line = mine.begin; line < mine.end; ++line) {
      float* to = padded + line * line_stride_;
      const size_t y = line % height - window.y.pad;
      const Interval kept = y < window.y.input ? columns : Interval{};
      std::fill(to, to + kept.begin * pixel_stride_, 0.0F);
      std::fill(to + kept.end * pixel_stride_, to + line_stride_, 0.0F);
      if (kept.size() == 0) continue;
      const size_t pixel = (line / height * window.y.input + y) * x.input + kept.begin - x.pad;
      copy_pixels(weights_.layout().isa, {run.input.at(pixel, part_.input_channel), run.input.stride}, kept.size(),
                  pixel_stride_, to + kept.begin * pixel_stride_, pixel_stride_);
    }
  });
}

void DirectConv::run(const LayerRun& run) const {
  const PanelLayout& layout = weights_.layout();
  const bool stored = narrow_ || weights_.begin_run(first_run_packs_);
  // The padded image lies amid the workers' own parts, so that each half of the scratch stays with the same workers.
  const size_t workers_before = run.workers() / 2;
  float* const padded = run.scratch + workers_before * worker_floats();
  if (padded_floats_ != 0) pad_input(run, padded);
  const float* image = padded_floats_ != 0 ? padded : run.input.data + origin_;
  const Destination destination(run.output, run.output_stride, *part_.epilogue, run.operands,
                                Destination::InRegisters::AddAndClamp);

  // Every worker reads all of the operand that is not cut, so cut the larger.
  const size_t rows = part_.window.output_pixels();
  const bool by_columns = cuts_channels(rows, layout.columns, run.workers()) && layout.panels >= run.workers();
  const size_t most_by_rows = prefetch_ ? std::max(run.workers(), rows / tuning::kMinRowsPerExtraTask) : rows;
  const size_t tasks =
      task_count(cycles_, by_columns ? layout.panels : std::min(most_by_rows, rows / layout.tile_rows), run.workers());
  run.for_each(tasks, [&](size_t index, int worker) {
    float* const scratch = run.scratch + worker * worker_floats() + (worker < workers_before ? 0 : padded_floats_);
    const Task task = {run, destination, image, scratch, stored};
    run_task(task, by_columns ? Interval{0, rows} : part_of(rows, index, tasks, layout.tile_rows),
             by_columns ? part_of(layout.panels, index, tasks) : Interval{0, layout.panels});
  });
  if (!stored) weights_.done_packing();
}

void DirectConv::run_task(const Task& task, Interval rows, Interval panels) const {
  const PanelLayout& layout = weights_.layout();
  const size_t blocks = rows.size() <= block_rows_ ? 1 : divide_up(rows.size(), block_rows_);
  const size_t step = task.weights_are_stored ? panels.size() : panels_per_packing_;
  for (size_t panel = panels.begin; panel < panels.end; panel += step) {
    const Interval some = {panel, std::min(panel + step, panels.end)};
    const Panels weights = task.weights_are_stored ? weights_.stored().slice(some) : weights_.pack(some, task.scratch);
    for (size_t index = 0; index < blocks; ++index) {
      const Interval block = part_of(rows.size(), index, blocks, layout.tile_rows);
      multiply_rows(task, {rows.begin + block.begin, rows.begin + block.end}, weights,
                    part_.output_channel + layout.span(some).begin);
    }
  }
}

void DirectConv::scale_rows(const Task& task, Interval rows, Product& product) const {
  const size_t channels = part_.taps.inputs();
  const size_t image_pixels = part_.window.y.output * part_.window.x.output;
  float* scaled = task.scratch + packing_floats_;
  for (size_t row = rows.begin; row < rows.end;) {
    const size_t image = row / image_pixels;
    const size_t end = std::min(rows.end, (image + 1) * image_pixels);
    scale_pixels(weights_.layout().isa, {task.image + row * pixel_stride_, pixel_stride_}, end - row, channels,
                 task.run.input_scale + image * channels, scaled + (row - rows.begin) * channels);
    row = end;
  }
  product.a = scaled;
  product.a_stride = channels;
}

void DirectConv::multiply_rows(const Task& task, Interval rows, const Panels& weights, size_t channel) const {
  const auto& [batch, y, x] = part_.window;
  const Destination& to = task.destination;
  const size_t step = part_.column_step;
  Product product = {.a = task.image,
                     .a_stride = pixel_stride_ * (x.is_identity() ? 1 : x.stride),
                     .c_stride = to.stride * step,
                     .bias = part_.filter->bias(channel),
                     .addend_stride = to.addend.stride * step,
                     .min = to.min,
                     .max = to.max,
                     .tap_offsets = tap_offsets_.data(),
                     .taps = tap_offsets_.size(),
                     .split_few_rows = part_.window.output_pixels() <= tuning::kFewRows,
                     .prefetch = prefetch_};

  std::array<size_t, tuning::kMaxBlockRows> offsets;
  if (task.run.input_scale != nullptr) {
    scale_rows(task, rows, product);
  } else if (evenly_spaced_) {
    product.a += rows.begin * product.a_stride;
  } else {
    product.row_offsets = offsets.data();
    size_t* offset = offsets.data();
    for (size_t row = rows.begin; row < rows.end;) {
      const size_t line = row / x.output;
      const size_t end = std::min(rows.end, (line + 1) * x.output);
      const size_t start = line / y.output * image_stride_ + line % y.output * y.stride * line_stride_;
      for (; row < end; ++row) *offset++ = start + (row - line * x.output) * product.a_stride;
    }
  }

  // A product writes evenly spaced rows, which scattered outputs are only within a line.
  for (size_t row = rows.begin; row < rows.end; row += product.rows) {
    size_t pixel = part_.first_pixel + row;
    product.rows = rows.end - row;
    if (!consecutive_outputs_) {
      const size_t line = row / x.output;
      pixel = part_.output_pixel(line / y.output, line % y.output, row % x.output);
      product.rows = std::min(product.rows, x.output - row % x.output);
    }
    product.c = to.at(pixel, channel);
    if (to.addend.data != nullptr) product.addend = to.addend.at(pixel, channel);
    if (narrow_) {
      narrow_->multiply(product);
    } else if (sparse_floats_ != 0 && task.weights_are_stored && weights_.stored_all_finite()) {
      multiply_skipping_zeros(product, weights, task.scratch + packing_floats_ + rows_floats_);
    } else {
      multiply(product, weights);
    }
    to.finish({pixel, step, product.rows, {channel, channel + weights.layout.columns}});
    if (product.row_offsets != nullptr) {
      product.row_offsets += product.rows;
    } else {
      product.a += product.rows * product.a_stride;
    }
  }
}

}  // namespace tract::kernels
