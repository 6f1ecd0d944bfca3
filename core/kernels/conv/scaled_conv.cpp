#include "core/kernels/conv/scaled_conv.h"

#include <atomic>
#include <cmath>
#include <cstring>
#include <utility>

#include "core/kernels/scaled/round_inputs.h"
#include "core/kernels/scaled/scaled_product.h"

namespace tract::kernels {
namespace {

size_t cycles_to_round_pixel(const BlockFormat& format, size_t lanes) {
  return format.blocks *
         (tuning::kRoundBlockCycles + divide_up(format.words, lanes) * format.group() * tuning::kRoundVectorCycles);
}

/// Whether a row of a product reads a block that `round_inputs` gave up on.
bool reads_unrounded_block(const BlockFormat& format, const Product& product, size_t row, size_t blocks_per_tap) {
  for (size_t tap = 0; tap < product.taps; ++tap) {
    const float* scales = product.row_start(row) + product.tap_start(tap) + format.words;
    for (size_t block = 0; block < blocks_per_tap; ++block) {
      if (std::isinf(scales[block * format.block_floats()])) return true;
    }
  }
  return false;
}

/// The sums of one output pixel, from the weights as the file has them.
void sum_window(const ConvPart& part, const LayerRun& run, size_t row, Interval columns, float* sums) {
  const auto& [batch, y, x] = part.window;
  const size_t line = row / x.output, image = line / y.output, channels = part.taps.inputs();
  std::fill_n(sums, columns.size(), 0.0F);
  for (size_t tap = 0; tap < y.kernel * x.kernel; ++tap) {
    const size_t at_y = y.first_input(line % y.output) + tap / x.kernel * y.dilation;
    const size_t at_x = x.first_input(row % x.output) + tap % x.kernel * x.dilation;
    if (at_y >= y.input || at_x >= x.input) continue;
    const float* pixel = run.input.at((image * y.input + at_y) * x.input + at_x, part.input_channel);
    const Matrix weights = part.taps.at(tap / x.kernel, tap % x.kernel).slice(columns);
    for (size_t channel = 0; channel < channels; ++channel) {
      const float value = pixel[channel] * (run.input_scale ? run.input_scale[image * channels + channel] : 1);
      for (size_t column = 0; column < columns.size(); ++column) {
        float weight;
        std::memcpy(&weight, static_cast<const void*>(weights.at(channel, column)), sizeof weight);
        sums[column] += value * weight;
      }
    }
  }
}

}  // namespace

struct ScaledConv::Task {
  const LayerRun& run;
  const Destination& destination;
  bool all_rounded;
};

ScaledConv::ScaledConv(ConvPart part, Precision precision)
    : part_(std::move(part)),
      format_(precision, part_.taps.inputs()),
      weights_(part_.filter->scaled(part_.taps, part_.output_channel, format_).panels()),
      rows_(part_, format_.pixel_floats(), std::nullopt),
      is_pointwise_(part_.window.y.is_identity() && part_.window.x.is_identity()),
      cycles_(cost(part_, precision)) {
  const auto& [batch, y, x] = part_.window;
  const PanelLayout& layout = weights_.layout;
  const size_t weight_bytes = layout.size() * format_.weight_bytes();
  has_large_weights_ = weight_bytes > tuning::kSmallWeightsBytes;
  block_rows_ =
      choose_block_rows(layout, weight_bytes, format_.pixel_floats() * y.kernel * std::min(x.kernel, x.stride));
  const size_t rows = std::min(block_rows_, part_.window.output_pixels());
  panels_per_epilogue_ =
      divide_up(tuning::kScaledResultsOfL2.of(cache_sizes().l2), rows * layout.width * sizeof(float));
  if (!is_pointwise_) return;
  rounded_floats_ = round_up(rows * format_.pixel_floats(), kLineFloats);
  scaled_floats_ = round_up(rows * format_.channels, kLineFloats);
}

size_t ScaledConv::cost(const ConvPart& part, Precision precision) {
  const BlockFormat format(precision, part.taps.inputs());
  const size_t blocks = part.taps.height * part.taps.width * format.blocks;
  const PanelLayout layout(blocks * (format.words + tuning::kBlockOverheadSteps), part.taps.outputs(), format.isa);
  const size_t rows = part.window.output_pixels();
  // A single row waits for its weights.
  return std::max<size_t>(rows, 2) * layout.cycles_per_row() +
         std::min(part.window.input_pixels(), rows * part.taps.height * part.taps.width) *
             cycles_to_round_pixel(format, layout.lanes);
}

// Workers that have rows of their own round them block by block, so they stay in cache. Others share one image.
bool ScaledConv::rounds_in_passing(size_t workers) const {
  const size_t rows = part_.window.output_pixels();
  return is_pointwise_ && (workers == 1 || rows <= tuning::kFewRows ||
                           !ProductTasks(rows, weights_.layout, cycles_, has_large_weights_, workers).by_columns);
}

size_t ScaledConv::scratch_floats(size_t workers) const {
  // A run with fewer workers shares an image only if this one does, or if the panels are too few for these.
  const bool shares =
      !is_pointwise_ || (workers > 1 && cuts_channels(part_.window.output_pixels(), weights_.layout.columns, workers));
  return workers * worker_floats() + (shares ? rows_.copy_floats() : 0);
}

bool ScaledConv::round_rows(const LayerRun& run, Interval rows, float* to, float* scratch) const {
  Pixels from = {run.input.at(rows.begin, part_.input_channel), run.input.stride};
  if (run.input_scale != nullptr) {
    scale_rows(part_, run, format_.isa, rows, scratch);
    from = {scratch, format_.channels};
  }
  return round_inputs(format_, from, rows.size(), to);
}

void ScaledConv::run(const LayerRun& run) const {
  const PanelLayout& layout = weights_.layout;
  const size_t rows = part_.window.output_pixels(), workers = run.workers();
  const size_t round_cycles = cycles_to_round_pixel(format_, layout.lanes);
  const bool in_passing = rounds_in_passing(workers);
  float* const image = run.scratch + workers * worker_floats();
  std::atomic<bool> all_rounded = true;
  if (!is_pointwise_) {
    rows_.copy_input(run, image, part_.window.input_pixels() * round_cycles, [&](Pixels from, size_t count, float* to) {
      if (!round_inputs(format_, from, count, to)) all_rounded = false;
    });
  } else if (!in_passing) {
    split_work(run.threads, rows, round_cycles, [&](size_t begin, size_t end, int worker) {
      float* const scratch = run.scratch + worker * worker_floats() + rounded_floats_;
      for_each_block({begin, end}, block_rows_, 1, [&](Interval block) {
        if (!round_rows(run, block, image + block.begin * format_.pixel_floats(), scratch)) all_rounded = false;
      });
    });
  }

  const Destination destination(run.output, run.output_stride, *part_.epilogue, run.operands,
                                Destination::InRegisters::AddAndClamp);
  const ProductTasks tasks(rows, layout, cycles_, has_large_weights_, workers);
  run.for_each(tasks.count, [&](size_t index, int worker) {
    float* const scratch = run.scratch + worker * worker_floats();
    for_each_block(tasks.rows_of(index), block_rows_, layout.tile_rows, [&](Interval block) {
      const bool rounded = in_passing ? round_rows(run, block, scratch, scratch + rounded_floats_) : all_rounded.load();
      WindowRows::Offsets offsets;
      const Product product =
          in_passing ? rows_.product_of(scratch, {0, block.size()}, offsets) : rows_.product_of(image, block, offsets);
      multiply_rows({run, destination, rounded}, product, block, tasks.panels_of(index));
    });
  });
}

void ScaledConv::multiply_rows(const Task& task, Product block, Interval rows, Interval panels) const {
  block.prefetch = has_large_weights_;
  const size_t step = task.destination.has_later_steps() ? panels_per_epilogue_ : panels.size();
  for (size_t panel = panels.begin; panel < panels.end; panel += step) {
    const Interval some = {panel, std::min(panel + step, panels.end)};
    const Interval columns = weights_.layout.span(some);
    const Interval channels = {part_.output_channel + columns.begin, part_.output_channel + columns.end};
    rows_.write(block, rows, task.destination, channels, [&](const Product& product, size_t first_row) {
      multiply(product, weights_.slice(some));
      if (!task.all_rounded) redo_in_f32(task.run, product, first_row, columns);
    });
  }
}

void ScaledConv::redo_in_f32(const LayerRun& run, const Product& product, size_t first_row, Interval columns) const {
  const size_t blocks_per_tap = weights_.layout.depth / format_.words / product.taps;
  const float* scale = part_.filter->scale(part_.output_channel + columns.begin);
  for (size_t row = 0; row < product.rows; ++row) {
    if (!reads_unrounded_block(format_, product, row, blocks_per_tap)) continue;
    float* results = product.c + row * product.c_stride;
    sum_window(part_, run, first_row + row, columns, results);
    for (size_t column = 0; column < columns.size(); ++column) {
      float result = results[column] * (scale != nullptr ? scale[column] : 1);
      if (product.bias != nullptr) result += product.bias[column];
      if (product.addend != nullptr) result += product.addend[row * product.addend_stride + column];
      results[column] = std::clamp(result, product.min, product.max);
    }
  }
}

}  // namespace tract::kernels
