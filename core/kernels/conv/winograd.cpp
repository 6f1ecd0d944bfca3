#include "core/kernels/conv/winograd.h"

#include <atomic>
#include <utility>

#include "core/kernels/conv/direct.h"
#include "core/kernels/conv/winograd_points.h"
#include "core/kernels/tuning.h"

namespace tract::kernels {
namespace {

using winograd::count_tiles;
using winograd::kMaxTilePoints;
using winograd::Tile;

PanelLayout layout_of_one_point(const ConvPart& part, Points points) {
  return {points.plain_lines(part.taps.height) * part.taps.inputs(), part.taps.outputs()};
}

/// An odd number of cache lines, so that successive tiles or points fall in different sets of the cache.
size_t staggered(size_t floats) { return (divide_up(floats, kLineFloats) | 1) * kLineFloats; }

size_t count_tiles(const WindowGeometry& window, Points points) {
  return window.batch * count_tiles(window.y, points.y) * count_tiles(window.x, points.x);
}

size_t choose_block_tiles(size_t tiles, Points points, const PanelLayout& one_point) {
  const bool weights_stay =
      points.count() * one_point.size() * sizeof(float) <= tuning::kWinogradWeightsOfL2.of(cache_sizes().l2);
  const size_t wanted = weights_stay ? tuning::kBlockTiles
                                     : std::max(tuning::kMinStreamingBlockTiles,
                                                tuning::kStreamingTilesPerFourLanes * one_point.lanes / 4);
  const size_t blocks = tiles < 2 * wanted ? 1 : divide_up(tiles, wanted);
  return std::min(tiles, round_up(divide_up(tiles, blocks), one_point.tile_rows));
}

bool has_square_transforms(const ConvPart& part, Points points) {
  return points.y == points.x && points.y <= winograd::kMaxSquarePoints && part.taps.height == 3 &&
         part.taps.width == 3;
}

std::vector<size_t> candidate_points(const WindowAxis& axis) {
  std::vector<size_t> candidates = {1};
  if (axis.stride != 1 || axis.kernel == 1) return candidates;
  for (size_t points = 4; points <= winograd::kMaxPoints; points += 2) {
    if (points > axis.kernel && points <= axis.kernel + tuning::kMaxExtraPoints) candidates.push_back(points);
  }
  return candidates;
}

}  // namespace

double WinogradConv::cost(const ConvPart& part, Points points) {
  const PanelLayout layout = layout_of_one_point(part, points);
  const auto tiles = static_cast<double>(count_tiles(part.window, points));
  const auto count = static_cast<double>(points.count());
  const auto input_vectors = static_cast<double>(divide_up(layout.depth, layout.lanes));
  const auto output_vectors = static_cast<double>(divide_up(layout.columns, layout.lanes));

  const double products = count * (std::max(tiles, tuning::kMinCostedTiles) + tuning::kExtraTiles) *
                          (layout.depth + tuning::kExtraDepth) * output_vectors / tuning::kMultiplyAddsPerCycle;
  const double loading = count * static_cast<double>(layout.size() * sizeof(float)) / tuning::kBytesPerCycle;
  const auto per_point = [](size_t n) { return n == 1 ? 0 : tuning::kPassCycles + tuning::kPassCyclesPerPoint * n; };
  const double passes = (per_point(points.y) + per_point(points.x)) *
                        (has_square_transforms(part, points) ? tuning::kSquareTransformShare : 1);
  const double transforms =
      tiles * (count * passes * (input_vectors + output_vectors) + tuning::kTileOverheadVectors * passes);
  return std::max(products, loading) + tuning::kUnhiddenShare * std::min(products, loading) + transforms +
         tuning::kLayerOverheadCycles;
}

std::optional<Points> WinogradConv::choose(const ConvPart& part) {
  if (part.taps.height * part.taps.width > winograd::kMaxTaps) return std::nullopt;
  std::optional<Points> best;
  double best_cost = tuning::kWinogradMargin * static_cast<double>(DirectConv::cost(part));
  for (size_t y : candidate_points(part.window.y)) {
    for (size_t x : candidate_points(part.window.x)) {
      if (y * x == 1 || (x == 1 && part.window.x.kernel > 1)) continue;
      if (winograd::error_growth(y) * winograd::error_growth(x) > tuning::kMaxErrorGrowth) continue;
      if (min_window_share({y, x}, layout_of_one_point(part, {y, x}).depth) > tuning::kMaxWindowShare) continue;
      if (y > 1 && x > 1 &&
          (y > part.taps.height + tuning::kMaxExtraPointsOnBothAxes ||
           x > part.taps.width + tuning::kMaxExtraPointsOnBothAxes))
        continue;
      if (const double cycles = cost(part, {y, x}); cycles < best_cost) {
        best = Points{y, x};
        best_cost = cycles;
      }
    }
  }
  return best && suits_winograd(part.taps) ? best : std::nullopt;
}

WinogradConv::TiledAxis::TiledAxis(const WindowAxis& axis, size_t points, Isa isa)
    : points(points), outputs(winograd::tile_outputs(axis, points)), tiles(winograd::tiles_of(axis, points)) {
  if (points > 1) transforms = winograd::transforms_for(points, isa);
}

struct WinogradConv::Task {
  const Destination& destination;
  const float* points;
  float* results;
  float* packing;  ///< null if the weights are stored
};

WinogradConv::WinogradConv(ConvPart part, Points points)
    : part_(std::move(part)),
      weights_(part_.filter->packed(part_.taps, part_.output_channel, points)),
      y_(part_.window.y, points.y, weights_.layout().isa),
      x_(part_.window.x, points.x, weights_.layout().isa),
      tiles_(count_tiles(part_.window, points)),
      cycles_(static_cast<size_t>(cost(part_, points))),
      guard_(part_.window, points, part_.taps.inputs(),
             static_cast<double>(cycles_) / static_cast<double>(DirectConv::cost(part_))),
      picked_(part_) {
  const PanelLayout& layout = weights_.layout();
  block_tiles_ = choose_block_tiles(tiles_, points, layout_of_one_point(part_, points));
  const size_t line_floats = round_up(part_.taps.inputs(), layout.lanes);
  for (size_t line = 0; line < points.plain_lines(part_.taps.height); ++line)
    line_offsets_.push_back(line * line_floats);
  input_point_stride_ = line_offsets_.size() * line_floats;
  input_tile_stride_ = staggered(points.count() * input_point_stride_);

  const size_t fitting_columns =
      tuning::kWinogradResultsOfL2.of(cache_sizes().l2) / sizeof(float) / (points.count() * block_tiles_);
  panels_per_group_ = std::max<size_t>(1, std::min(fitting_columns, tuning::kChannelsPerPass) / layout.width);
  result_tile_stride_ = std::min(layout.padded_columns(), (panels_per_group_ + 1) * layout.width);
  if (layout.padded_columns() <= layout.panels * layout.width) {
    result_tile_stride_ = std::min(result_tile_stride_, panels_per_group_ * layout.width);
  }
  result_point_stride_ = staggered(block_tiles_ * result_tile_stride_);
  if (!weights_.is_small() && tiles_ <= tuning::kMaxWinogradBlocksToPackInPassing * block_tiles_) {
    packing_floats_ = layout.floats_of_any(panels_per_group_);
  }
}

size_t WinogradConv::worker_floats() const {
  return block_tiles_ * input_tile_stride_ + y_.points * x_.points * result_point_stride_ + packing_floats_;
}

size_t WinogradConv::work_floats(size_t workers) const {
  return std::max(workers * worker_floats(), picked_.scratch_floats(workers));
}

size_t WinogradConv::scratch_floats(size_t workers) const {
  return std::max(guard_.route_floats() + work_floats(workers), guard_.scratch_floats(workers));
}

template <class Visit>
void WinogradConv::for_each_tile(Interval tiles, Visit visit) const {
  const size_t line = tiles.begin / x_.tiles.size();
  size_t image = line / y_.tiles.size();
  size_t y = line % y_.tiles.size();
  size_t x = tiles.begin % x_.tiles.size();
  for (size_t index = 0; index < tiles.size(); ++index) {
    visit(index, image, y_.tiles[y], x_.tiles[x]);
    if (++x < x_.tiles.size()) continue;
    x = 0;
    if (++y < y_.tiles.size()) continue;
    y = 0;
    ++image;
  }
}

void WinogradConv::transform_inputs(const Pixels& input, Interval tiles, float* points) const {
  const WindowGeometry& window = part_.window;
  const size_t channels = part_.taps.inputs();
  const size_t down = window.y.dilation * window.x.input * input.stride;
  const size_t across = window.x.dilation * input.stride;
  const bool in_registers =
      has_square_transforms(part_, {y_.points, x_.points}) && channels % weights_.layout().lanes == 0;
  alignas(kCacheLine) float between[kMaxTilePoints * tuning::kChannelsPerPass];
  for_each_tile(tiles, [&](size_t index, size_t image, const Tile& y, const Tile& x) {
    const size_t pixel = (image * window.y.input + y.first_input) * window.x.input + x.first_input;
    const float* from = input.at(pixel, part_.input_channel);
    float* to = points + index * input_tile_stride_;
    if (in_registers && y.present.size() == y_.points && x.present.size() == x_.points) {
      y_.transforms.square_input(
          {{from, across, down}, {to, input_point_stride_, x_.points * input_point_stride_}, y_.points, channels});
      return;
    }
    if (x_.points == 1) {
      y_.transforms.input(
          {{from, down}, {to, input_point_stride_}, 1, channels, x.present.size() != 0 ? y.present : Interval{}});
      return;
    }
    if (y_.points == 1) {
      for (size_t line = 0; line < line_offsets_.size(); ++line) {
        const bool inside = line >= y.present.begin && line < y.present.end;
        x_.transforms.input({{from, across},
                             {to + line_offsets_[line], input_point_stride_},
                             1,
                             channels,
                             inside ? x.present : Interval{}});
        if (inside) from += down;
      }
      return;
    }
    for (size_t channel = 0; channel < channels; channel += tuning::kChannelsPerPass) {
      const size_t count = std::min(tuning::kChannelsPerPass, channels - channel);
      const size_t column = round_up(count, kLineFloats);
      const size_t row = column * x_.points;
      y_.transforms.input({{from + channel, down, across}, {between, row, column}, x.present.size(), count, y.present});
      x_.transforms.input({{between, column, row},
                           {to + channel, input_point_stride_, x_.points * input_point_stride_},
                           y_.points,
                           std::min(tuning::kChannelsPerPass, input_point_stride_ - channel),
                           x.present});
    }
  });
}

bool WinogradConv::transform_outputs(const Task& task, Interval tiles, Interval columns) const {
  const Destination& to = task.destination;
  const size_t down = part_.window.y.dilation * part_.row_step;
  const size_t across = part_.window.x.dilation * part_.column_step;
  // The last pass runs across, unless the transform is only vertical.
  const bool vertical = x_.points == 1;
  const TiledAxis& last = vertical ? y_ : x_;
  const size_t step = vertical ? down : across;
  alignas(kCacheLine) float between[kMaxTilePoints * (tuning::kChannelsPerPass + kLineFloats)];
  const size_t first_channel = part_.output_channel + columns.begin;
  winograd::OutputPass pass = {.to = {nullptr, step * to.stride, down * to.stride},
                               .channels = columns.size(),
                               .outputs = last.outputs,
                               .bias = part_.filter->bias(first_channel),
                               .addend = {nullptr, step * to.addend.stride, down * to.addend.stride},
                               .min = to.min,
                               .max = to.max};
  // The rest of the epilogue waits for a run of tiles that lie side by side.
  Block waiting;
  size_t waiting_lines = 0;
  const auto finish_waiting = [&] {
    for (; waiting_lines > 0; --waiting_lines, waiting.pixel += down) to.finish(waiting);
  };
  const bool in_registers =
      has_square_transforms(part_, {y_.points, x_.points}) && columns.size() % weights_.layout().lanes == 0;
  bool finite = true;
  for_each_tile(tiles, [&](size_t index, size_t image, const Tile& y, const Tile& x) {
    pass.from = {task.results + index * result_tile_stride_, result_point_stride_, x_.points * result_point_stride_};
    const bool at_once = in_registers && y.kept == y_.outputs && x.kept == x_.outputs;
    if (!at_once && y_.points > 1 && x_.points > 1) {
      const size_t row = x_.points * result_tile_stride_;
      y_.transforms.first_output({.from = {pass.from.data, x_.points * result_point_stride_, result_point_stride_},
                                  .to = {between, row, result_tile_stride_},
                                  .lines = x_.points,
                                  .channels = columns.size(),
                                  .outputs = y_.outputs,
                                  .kept = y.kept});
      pass.from = {between, result_tile_stride_, row};
      pass.lines = y.kept;
    }
    const size_t pixel = part_.output_pixel(image, y.first_output, x.first_output);
    pass.to.data = to.at(pixel, first_channel);
    pass.kept = vertical ? y.kept : x.kept;
    if (to.addend.data != nullptr) pass.addend.data = to.addend.at(pixel, first_channel);
    finite &= at_once ? last.transforms.square_output(pass) : last.transforms.last_output(pass);
    if (!to.has_later_steps()) return;
    const Block block = {pixel, across, x.kept, {first_channel, first_channel + columns.size()}};
    if (waiting.pixel + waiting.count * across == pixel && waiting_lines == y.kept && x.first_output != 0) {
      waiting.count += block.count;
      return;
    }
    finish_waiting();
    waiting = block;
    waiting_lines = y.kept;
  });
  finish_waiting();
  return finite;
}

bool WinogradConv::multiply_block(const Task& task, Interval tiles, Interval panels) const {
  const PanelLayout& layout = weights_.layout();
  Product product = {.rows = tiles.size(),
                     .a = task.points,
                     .a_stride = input_tile_stride_,
                     .c_stride = result_tile_stride_,
                     .tap_offsets = line_offsets_.data(),
                     .taps = line_offsets_.size(),
                     .batches = y_.points * x_.points,
                     .a_batch_stride = input_point_stride_,
                     .c_batch_stride = result_point_stride_,
                     .split_few_rows = false,
                     .prefetch = true};
  bool finite = true;
  for (size_t first = panels.begin; first < panels.end; first += panels_per_group_) {
    const Interval group = {first, std::min(first + panels_per_group_, panels.end)};
    const Panels all = task.packing == nullptr ? weights_.stored().slice(group) : weights_.pack(group, task.packing);
    for (size_t panel = group.begin; panel < group.end; ++panel) {
      Panels weights = all.slice({panel - first, panel - first + 1});
      weights.layout.columns = weights.layout.padded_columns();
      product.c = task.results + (panel - first) * layout.width;
      multiply(product, weights);
    }
    finite &= transform_outputs(task, tiles, layout.span(group));
  }
  return finite;
}

bool WinogradConv::run_tiles(const LayerRun& run) const {
  const PanelLayout& layout = weights_.layout();
  const bool stored = weights_.begin_run(packing_floats_ != 0);
  const Destination destination(run.output, run.output_stride, *part_.epilogue, run.operands,
                                Destination::InRegisters::AddAndClamp);
  const size_t points = y_.points * x_.points;
  const size_t workers = run.workers();
  float* scratch = run.scratch;
  if (workers > 1) scratch += centring_offset(work_floats(workers), workers * worker_floats(), kLineFloats);
  const auto points_of = [&](int worker) { return scratch + worker * worker_floats(); };
  const auto task_of = [&](int worker, const float* inputs) {
    float* results = points_of(worker) + block_tiles_ * input_tile_stride_;
    return Task{destination, inputs, results, stored ? nullptr : results + points * result_point_stride_};
  };
  std::atomic<bool> finite = true;

  size_t blocks = divide_up(tiles_, block_tiles_);
  const bool weights_fit_l2 = layout.size() * sizeof(float) <= cache_sizes().l2;
  if (workers == 1 || weights_fit_l2 || blocks >= 2 * workers || layout.panels < workers) {
    const size_t busy = std::min(workers, task_count(cycles_, divide_up(tiles_, layout.tile_rows), workers));
    blocks = round_up(blocks, busy);
    const size_t tasks = busy == 1 ? 1 : blocks;
    run.for_each(tasks, [&](size_t task, int worker) {
      const Interval mine = part_of(blocks, task, tasks);
      for (size_t block = mine.begin; block < mine.end; ++block) {
        const Interval tiles = part_of(tiles_, block, blocks, layout.tile_rows);
        if (tiles.size() == 0) continue;
        transform_inputs(run.input, tiles, points_of(worker));
        if (!multiply_block(task_of(worker, points_of(worker)), tiles, {0, layout.panels})) finite = false;
      }
    });
  } else {
    // Few tiles and many weights: the workers share each block, and each reads only its part of the weights.
    for (size_t block = 0; block < blocks; ++block) {
      const Interval tiles = part_of(tiles_, block, blocks, layout.tile_rows);
      run.for_each(workers, [&](size_t task, int) {
        const Interval mine = part_of(tiles.size(), task, workers);
        transform_inputs(run.input, {tiles.begin + mine.begin, tiles.begin + mine.end},
                         points_of(0) + mine.begin * input_tile_stride_);
      });
      const size_t tasks = task_count(cycles_ / blocks, layout.panels, workers);
      run.for_each(tasks, [&](size_t task, int worker) {
        if (!multiply_block(task_of(worker, points_of(0)), tiles, part_of(layout.panels, task, tasks))) finite = false;
      });
    }
  }
  if (!stored) weights_.done_packing();
  return finite;
}

void WinogradConv::run(const LayerRun& run) const {
  LayerRun work = run;
  work.scratch += guard_.route_floats();
  const Pixels input = {run.input.at(0, part_.input_channel), run.input.stride};
  picked_.run(work, guard_.run(input, run.scratch, run.threads, [&] { return run_tiles(work); }));
}

}  // namespace tract::kernels
