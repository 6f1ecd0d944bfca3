#pragma once

#include <array>
#include <optional>
#include <vector>

#include "core/kernels/conv/part.h"

namespace tract::kernels {

/// The windows of a convolution as the rows of a matrix product, read where they lie in an image. That is the input
/// itself, or a copy with the padding in it.
class WindowRows {
 public:
  /// A pixel has `pixel_floats`. `input_stride` is that of the input, or nothing if the image is always a copy.
  WindowRows(const ConvPart& part, size_t pixel_floats, std::optional<size_t> input_stride);

  /// The size of the copy, or 0 if there is none.
  size_t copy_floats() const { return copy_floats_; }
  /// Where the image starts, if there is no copy.
  const float* in_input(const LayerRun& run) const { return run.input.data + origin_; }
  /// The runs of floats that make a window.
  size_t taps() const { return tap_offsets_.size(); }

  /// Makes the copy: `copy_line(pixels, count, to)` writes some pixels densely.
  template <class CopyLine>
  void copy_input(const LayerRun& run, float* image, size_t cycles, CopyLine copy_line) const {
    const size_t lines = part_.window.batch * part_.window.y.reach();
    const size_t tasks = task_count(cycles, lines, run.workers());
    run.for_each(tasks, [&](size_t task, int) {
      const Interval mine = part_of(lines, task, tasks);
      for (size_t line = mine.begin; line < mine.end; ++line) {
        const Line inside = pad_line(run, image, line);
        if (inside.count != 0) copy_line(inside.pixels, inside.count, inside.to);
      }
    });
  }

  /// A product of some rows of `image`, at most `kMaxBlockRows`. It may refer to `offsets`.
  using Offsets = std::array<size_t, tuning::kMaxBlockRows>;
  Product product_of(const float* image, Interval rows, Offsets& offsets) const;

  /// Completes such a product for some output channels, calls `multiply(product, first_row)` for each run of rows
  /// whose results are evenly spaced, and does the rest of the epilogue.
  template <class Multiply>
  void write(Product product, Interval rows, const Destination& to, Interval channels, Multiply multiply) const {
    const size_t step = part_.column_step;
    product.c_stride = to.stride * step;
    product.bias = part_.filter->bias(channels.begin);
    product.addend_stride = to.addend.stride * step;
    product.min = to.min;
    product.max = to.max;
    for (size_t row = rows.begin; row < rows.end; row += product.rows) {
      size_t pixel = part_.first_pixel + row;
      product.rows = rows.end - row;
      if (!consecutive_outputs_) {
        const auto& [batch, y, x] = part_.window;
        const size_t line = row / x.output;
        pixel = part_.output_pixel(line / y.output, line % y.output, row % x.output);
        product.rows = std::min(product.rows, x.output - row % x.output);
      }
      product.c = to.at(pixel, channels.begin);
      if (to.addend.data != nullptr) product.addend = to.addend.at(pixel, channels.begin);
      multiply(product, row);
      to.finish({pixel, step, product.rows, channels});
      if (product.row_offsets != nullptr) {
        product.row_offsets += product.rows;
      } else {
        product.a += product.rows * product.a_stride;
      }
    }
  }

 private:
  struct Line {
    Pixels pixels;
    size_t count = 0;
    float* to = nullptr;
  };
  /// Writes the zeros of a line of the copy, and gives the part that is left.
  Line pad_line(const LayerRun& run, float* image, size_t line) const;

  const ConvPart& part_;
  bool consecutive_outputs_;
  size_t copy_floats_ = 0;
  size_t pixel_stride_;
  size_t line_stride_;
  size_t image_stride_;
  size_t origin_ = 0;
  bool evenly_spaced_;
  std::vector<size_t> tap_offsets_;
};

/// How many rows to take through all the panels at once.
size_t choose_block_rows(const PanelLayout& layout, size_t weight_bytes, size_t floats_per_row);

/// How a product is shared among workers. Each reads all of the operand that is not cut, so the larger is cut.
struct ProductTasks {
  /// `has_large_weights` asks for fewer tasks of rows, since each reads all the weights.
  ProductTasks(size_t rows, const PanelLayout& layout, size_t cycles, bool has_large_weights, size_t workers);

  Interval rows_of(size_t task) const {
    return by_columns ? Interval{0, rows} : part_of(rows, task, count, layout.tile_rows);
  }
  Interval panels_of(size_t task) const {
    return by_columns ? part_of(layout.panels, task, count) : Interval{0, layout.panels};
  }

  size_t rows;
  const PanelLayout& layout;
  bool by_columns;
  size_t count;
};

/// Calls `visit` on nearly equal blocks of at most `block_rows`.
template <class Visit>
void for_each_block(Interval rows, size_t block_rows, size_t tile_rows, Visit visit) {
  const size_t blocks = rows.size() <= block_rows ? 1 : divide_up(rows.size(), block_rows);
  for (size_t index = 0; index < blocks; ++index) {
    const Interval block = part_of(rows.size(), index, blocks, tile_rows);
    visit(Interval{rows.begin + block.begin, rows.begin + block.end});
  }
}

/// Multiplies the pixels of a 1x1 convolution by `run.input_scale`, and writes them densely.
void scale_rows(const ConvPart& part, const LayerRun& run, Isa isa, Interval rows, float* to);

}  // namespace tract::kernels
