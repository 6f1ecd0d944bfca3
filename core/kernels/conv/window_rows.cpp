#include "core/kernels/conv/window_rows.h"

#include "core/kernels/conv/row_passes.h"

namespace tract::kernels {

WindowRows::WindowRows(const ConvPart& part, size_t pixel_floats, std::optional<size_t> input_stride)
    : part_(part), consecutive_outputs_(part.outputs_are_consecutive()) {
  const auto& [batch, y, x] = part.window;
  const bool copies = !input_stride || y.is_padded() || x.is_padded();
  pixel_stride_ = copies ? pixel_floats : *input_stride;
  line_stride_ = pixel_stride_ * (copies ? x.reach() : x.input);
  image_stride_ = line_stride_ * (copies ? y.reach() : y.input);
  if (copies) {
    copy_floats_ = round_up(batch * image_stride_, kLineFloats);
  } else {
    origin_ = part.input_channel + y.first_input(0) * line_stride_ + x.first_input(0) * pixel_stride_;
  }
  evenly_spaced_ = (y.is_identity() && x.is_identity()) || (batch == 1 && y.output == 1);

  // Neighbouring taps make one run of floats, which matters most where the channels are few.
  const size_t runs_per_line = x.dilation == 1 && pixel_stride_ == pixel_floats ? 1 : x.kernel;
  for (size_t row = 0; row < y.kernel; ++row) {
    for (size_t column = 0; column < runs_per_line; ++column) {
      tap_offsets_.push_back(row * y.dilation * line_stride_ + column * x.dilation * pixel_stride_);
    }
  }
}

WindowRows::Line WindowRows::pad_line(const LayerRun& run, float* image, size_t line) const {
  const auto& [batch, y, x] = part_.window;
  const size_t row = line % y.reach() - y.pad;
  const Interval kept = row < y.input ? WindowAxis{.input = x.input}.inside(-x.pad, x.reach()) : Interval{};
  float* to = image + line * line_stride_;
  std::fill(to, to + kept.begin * pixel_stride_, 0.0F);
  std::fill(to + kept.end * pixel_stride_, to + line_stride_, 0.0F);
  if (kept.size() == 0) return {};
  const size_t pixel = (line / y.reach() * y.input + row) * x.input + kept.begin - x.pad;
  return {{run.input.at(pixel, part_.input_channel), run.input.stride}, kept.size(), to + kept.begin * pixel_stride_};
}

Product WindowRows::product_of(const float* image, Interval rows, Offsets& offsets) const {
  const auto& [batch, y, x] = part_.window;
  Product product = {.a = image,
                     .a_stride = pixel_stride_ * (x.is_identity() ? 1 : x.stride),
                     .tap_offsets = tap_offsets_.data(),
                     .taps = tap_offsets_.size()};
  if (evenly_spaced_) {
    product.a += rows.begin * product.a_stride;
    return product;
  }
  product.row_offsets = offsets.data();
  size_t* offset = offsets.data();
  for (size_t row = rows.begin; row < rows.end;) {
    const size_t line = row / x.output;
    const size_t end = std::min(rows.end, (line + 1) * x.output);
    const size_t start = line / y.output * image_stride_ + line % y.output * y.stride * line_stride_;
    for (; row < end; ++row) *offset++ = start + (row - line * x.output) * product.a_stride;
  }
  return product;
}

size_t choose_block_rows(const PanelLayout& layout, size_t weight_bytes, size_t floats_per_row) {
  const CacheSizes cache = cache_sizes();
  const size_t row_bytes = std::max<size_t>(floats_per_row, 1) * sizeof(float);
  // Weights that stay in L2 are cheap to read again, so a block can be small enough to stay in L1.
  const size_t rows =
      weight_bytes <= tuning::kResidentWeightsOfL2.of(cache.l2)
          ? std::max<size_t>(tuning::kRowBlockOfL1.of(cache.l1) / (row_bytes + layout.columns * sizeof(float)),
                             tuning::kMinRowsInL1)
          : std::max<size_t>(tuning::kRowBlockOfL2.of(cache.l2) / row_bytes, tuning::kMinRowsInL2);
  return std::min(rows, tuning::kMaxBlockRows) / layout.tile_rows * layout.tile_rows;
}

ProductTasks::ProductTasks(size_t rows, const PanelLayout& layout, size_t cycles, bool has_large_weights,
                           size_t workers)
    : rows(rows), layout(layout), by_columns(cuts_channels(rows, layout.columns, workers) && layout.panels >= workers) {
  const size_t most_by_rows = has_large_weights ? std::max(workers, rows / tuning::kMinRowsPerExtraTask) : rows;
  count = task_count(cycles, by_columns ? layout.panels : std::min(most_by_rows, rows / layout.tile_rows), workers);
}

void scale_rows(const ConvPart& part, const LayerRun& run, Isa isa, Interval rows, float* to) {
  const size_t channels = part.taps.inputs();
  const size_t image_pixels = part.window.y.output * part.window.x.output;
  for (size_t row = rows.begin; row < rows.end;) {
    const size_t image = row / image_pixels;
    const size_t end = std::min(rows.end, (image + 1) * image_pixels);
    scale_pixels(isa, {run.input.at(row, part.input_channel), run.input.stride}, end - row, channels,
                 run.input_scale + image * channels, to + (row - rows.begin) * channels);
    row = end;
  }
}

}  // namespace tract::kernels
