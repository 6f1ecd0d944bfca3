#include "core/kernels/conv/direct.h"

#include <cstdint>
#include <utility>

#include "core/kernels/conv/row_passes.h"
#include "core/kernels/inner_product/inner_product.h"
#include "core/kernels/sparse_rows.h"
#include "core/kernels/tuning.h"

namespace tract::kernels {
namespace {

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
  bool uses_inner_products;
};

DirectConv::DirectConv(ConvPart part, size_t input_stride)
    : part_(std::move(part)),
      weights_(part_.filter->packed(part_.taps, part_.output_channel)),
      rows_(part_, part_.taps.inputs(), input_stride),
      cycles_(cost(part_)) {
  const auto& [batch, y, x] = part_.window;
  const size_t channels = part_.taps.inputs();
  const PanelLayout& layout = weights_.layout();
  const size_t rows = part_.window.output_pixels();
  if (narrow_is_faster(layout, rows_.taps(), rows)) {
    std::vector<Matrix> taps;
    for (size_t tap = 0; tap < y.kernel * x.kernel; ++tap)
      taps.push_back(part_.taps.at(tap / x.kernel, tap % x.kernel));
    narrow_.emplace(taps, rows_.taps(), part_.filter->scale(part_.output_channel));
  }
  block_rows_ =
      choose_block_rows(layout, layout.size() * sizeof(float), channels * y.kernel * std::min(x.kernel, x.stride));
  if (sparse_scratch_floats(layout, rows_.taps(), rows) != 0) {
    block_rows_ = std::max(block_rows_, tuning::kSparseBlockRows);
    sparse_floats_ = sparse_scratch_floats(layout, rows_.taps(), std::min(rows, block_rows_));
  }
  prefetch_ = !weights_.is_small();
  first_run_packs_ = !weights_.is_small() && rows <= tuning::kMaxBlocksToPackInPassing * block_rows_;
  panels_per_packing_ = weights_.panels_per_packing();
  if (first_run_packs_) packing_floats_ = layout.floats_of_any(panels_per_packing_);
  if (!narrow_ && inner_product_pays(layout, rows)) {
    inner_product_rows_ = choose_block_rows(layout, layout.size() * sizeof(float), DepthSlabs(layout.depth).size);
    inner_product_floats_ = inner_product_scratch_floats(layout, std::min(rows, inner_product_rows_));
    if (first_run_packs_)
      survey_floats_ = round_up(cross_sum_floats(layout.depth, packing_floats_ / layout.depth), kLineFloats);
  }
  if (y.is_identity() && x.is_identity())
    rows_floats_ = round_up(std::min(rows, std::max(block_rows_, inner_product_rows_)) * channels, kLineFloats);
}

size_t DirectConv::cost(const ConvPart& part) {
  const PanelLayout layout(part.taps.height * part.taps.width * part.taps.inputs(), part.taps.outputs());
  const size_t narrow = NarrowMatrix::cycles_per_row(layout, part.taps.height).value_or(SIZE_MAX);
  // A single row waits for its weights.
  return std::max<size_t>(part.window.output_pixels(), 2) * std::min(narrow, layout.cycles_per_row());
}

size_t DirectConv::scratch_floats(size_t workers) const { return rows_.copy_floats() + workers * worker_floats(); }

void DirectConv::run(const LayerRun& run) const {
  const PanelLayout& layout = weights_.layout();
  const bool stored = narrow_ || weights_.begin_run(first_run_packs_);
  // The padded image lies amid the workers' own parts, so that each half of the scratch stays with the same workers.
  const size_t workers_before = run.workers() / 2;
  const size_t padded_floats = rows_.copy_floats();
  float* const padded = run.scratch + workers_before * worker_floats();
  if (padded_floats != 0) {
    rows_.copy_input(run, padded, padded_floats / 4, [&](Pixels from, size_t count, float* to) {
      copy_pixels(layout.isa, from, count, part_.taps.inputs(), to, part_.taps.inputs());
    });
  }
  const float* image = padded_floats != 0 ? padded : rows_.in_input(run);
  const Destination destination(run.output, run.output_stride, *part_.epilogue, run.operands,
                                Destination::InRegisters::AddAndClamp);

  const bool inner_products = uses_inner_products(image, stored);
  const ProductTasks tasks(part_.window.output_pixels(), layout, cycles_, prefetch_, run.workers());
  run.for_each(tasks.count, [&](size_t index, int worker) {
    float* const scratch = run.scratch + worker * worker_floats() + (worker < workers_before ? 0 : padded_floats);
    run_task({run, destination, image, scratch, stored, inner_products}, tasks.rows_of(index), tasks.panels_of(index));
  });
  if (!stored) weights_.done_packing();
}

// It rounds unlike the other ways, so the choice is the same for all the rows of a run, however they are shared out.
bool DirectConv::uses_inner_products(const float* image, bool weights_are_stored) const {
  if (inner_product_rows_ == 0) return false;
  if (sparse_floats_ != 0) {
    const size_t rows = part_.window.output_pixels(), sampled = std::min(rows, tuning::kMaxBlockRows);
    const size_t first = centring_offset(rows, sampled, 1);
    WindowRows::Offsets offsets;
    Product middle = rows_.product_of(image, {first, first + sampled}, offsets);
    middle.rows = sampled;
    if (speed_up_by_skipping(middle, weights_.layout()) > tuning::kInnerProductSpeedUp) return false;
  }
  return !weights_are_stored || weights_.stored_cross_sums() != nullptr;
}

// Null if the product of these weights, which start at `column`, is to be plain.
const float* DirectConv::cross_sums_of(const Task& task, const Panels& weights, size_t column) const {
  if (!task.uses_inner_products) return nullptr;
  if (task.weights_are_stored) return weights_.stored_cross_sums() + cross_sum_floats(weights.layout.depth, column);
  float* const sums = task.scratch + packing_floats_;
  return survey_columns(weights, weights_.typical_weight(), sums) ? sums : nullptr;
}

void DirectConv::run_task(const Task& task, Interval rows, Interval panels) const {
  const PanelLayout& layout = weights_.layout();
  const size_t step = task.weights_are_stored ? panels.size() : panels_per_packing_;
  for (size_t panel = panels.begin; panel < panels.end; panel += step) {
    const Interval some = {panel, std::min(panel + step, panels.end)};
    const Panels weights = task.weights_are_stored ? weights_.stored().slice(some) : weights_.pack(some, task.scratch);
    const size_t column = layout.span(some).begin;
    const float* const cross_sums = cross_sums_of(task, weights, column);
    for_each_block(
        rows, cross_sums != nullptr ? inner_product_rows_ : block_rows_, layout.tile_rows,
        [&](Interval block) { multiply_rows(task, block, weights, cross_sums, part_.output_channel + column); });
  }
}

void DirectConv::multiply_rows(const Task& task, Interval rows, const Panels& weights, const float* cross_sums,
                               size_t channel) const {
  float* const scaled_rows = task.scratch + packing_floats_ + survey_floats_;
  float* const scratch = scaled_rows + rows_floats_;
  WindowRows::Offsets offsets;
  Product block = rows_.product_of(task.image, rows, offsets);
  block.split_few_rows = part_.window.output_pixels() <= tuning::kFewRows;
  block.prefetch = prefetch_;
  if (task.run.input_scale != nullptr) {
    scale_rows(part_, task.run, weights.layout.isa, rows, scaled_rows);
    block.a = scaled_rows;
    block.a_stride = part_.taps.inputs();
  }
  const Interval channels = {channel, channel + weights.layout.columns};
  rows_.write(block, rows, task.destination, channels, [&](const Product& product, size_t /*first_row*/) {
    if (narrow_) {
      narrow_->multiply(product);
    } else if (cross_sums != nullptr) {
      multiply_by_inner_products(product, weights, {weights_.typical_weight(), cross_sums}, scratch);
    } else if (sparse_floats_ != 0 && task.weights_are_stored && weights_.stored_all_finite()) {
      multiply_skipping_zeros(product, weights, scratch);
    } else {
      multiply(product, weights);
    }
  });
}

}  // namespace tract::kernels
