#include "core/kernels/batch_product.h"

#include <array>
#include <utility>

#include "core/kernels/conv/layer.h"
#include "core/kernels/strided_copy.h"
#include "core/kernels/tuning.h"

namespace tract::kernels {

BatchProduct::BatchProduct(std::vector<Pair> pairs, size_t rows, size_t depth, size_t columns, bool transpose_a,
                           bool transpose_b)
    : pairs_(std::move(pairs)),
      rows_(rows),
      transpose_a_(transpose_a && rows > 1),
      transpose_b_(transpose_b),
      layout_(depth, columns) {
  // The packed panels and a block of rows share the L2 cache.
  const size_t fitting = tuning::kBatchOperandOfL2.of(cache_sizes().l2) / sizeof(float) / std::max<size_t>(depth, 1);
  block_rows_ =
      round_up(std::clamp<size_t>(fitting, tuning::kMinBatchBlockRows, tuning::kMaxBatchBlockRows), layout_.tile_rows);
  panels_per_packing_ = layout_.panels_within(tuning::kBatchOperandOfL2.of(cache_sizes().l2));
  packing_floats_ = layout_.floats_of_any(panels_per_packing_);
  transposing_floats_ = transpose_a_ ? round_up(std::min(rows, block_rows_) * depth, kLineFloats) : 0;
}

void BatchProduct::run_part(const float* a, const float* b, float* c, Interval rows, Interval panels,
                            float* scratch) const {
  const size_t depth = layout_.depth;
  const size_t columns = layout_.columns;
  const Matrix right = {b, depth, columns, transpose_b_ ? 1 : columns, transpose_b_ ? depth : 1};
  for (size_t panel = panels.begin; panel < panels.end; panel += panels_per_packing_) {
    const Interval some = {panel, std::min(panel + panels_per_packing_, panels.end)};
    const Panels packed = pack(right.slice(layout_.span(some)), layout_.slice(some), scratch);
    for (size_t row = rows.begin; row < rows.end; row += block_rows_) {
      Product product = {.rows = std::min(block_rows_, rows.end - row),
                         .a = a + row * depth,
                         .a_stride = depth,
                         .c = c + row * columns + layout_.span(some).begin,
                         .c_stride = columns,
                         .split_few_rows = rows_ <= tuning::kFewRows};
      if (transpose_a_) {
        using Axes = std::array<int64_t, 2>;
        const auto length = static_cast<int64_t>(depth);
        product.a = scratch + packing_floats_;
        strided_copy(scratch + packing_floats_, a + row, sizeof(float),
                     Axes{static_cast<int64_t>(product.rows), length}, Axes{length, 1},
                     Axes{1, static_cast<int64_t>(rows_)});
      }
      multiply(product, packed);
    }
  }
}

void BatchProduct::run(const float* a, const float* b, float* c, float* scratch, Threads& threads) const {
  const size_t workers = threads.count();
  const size_t cycles = (rows_ + 4) * layout_.cycles_per_row();
  // Whole products are shared out where there are enough of them. Otherwise each is cut, along its longer side.
  const bool by_columns = layout_.columns >= rows_ && layout_.panels >= workers;
  const size_t cuts = by_columns ? layout_.panels : rows_ / layout_.tile_rows;
  const bool whole = pairs_.size() % workers == 0 || pairs_.size() >= tuning::kMaxTasksPerWorker * workers;
  const size_t parts = whole ? 1 : std::min(workers, task_count(cycles, cuts, workers));
  const size_t items = pairs_.size() * parts;
  const size_t tasks = task_count(cycles * pairs_.size(), items, workers);
  threads.for_each(tasks, [&](size_t task, int worker) {
    const Interval mine = part_of(items, task, tasks);
    for (size_t item = mine.begin; item < mine.end; ++item) {
      const Pair& pair = pairs_[item / parts];
      run_part(a + pair.a * rows_ * layout_.depth, b + pair.b * layout_.depth * layout_.columns,
               c + item / parts * rows_ * layout_.columns,
               by_columns ? Interval{0, rows_} : part_of(rows_, item % parts, parts, layout_.tile_rows),
               by_columns ? part_of(layout_.panels, item % parts, parts) : Interval{0, layout_.panels},
               scratch + worker * (packing_floats_ + transposing_floats_));
    }
  });
}

}  // namespace tract::kernels
