#include "core/kernels/gated_conv.h"

#include <atomic>
#include <cstring>
#include <numbers>
#include <utility>

#include "core/kernels/conv/convolution.h"
#include "core/kernels/dispatch.h"
#include "core/kernels/split_work.h"
#include "core/kernels/tuning.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/gated_conv.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/conv/winograd_outputs-inl.h"
#include "core/kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {
namespace {

using namespace lanes;

/// `math::gate` for numbers, with the opening already times -log2(e). Its polynomials are scaled to start with an
/// addition, so that half of the work is left to the units that do not multiply.
HWY_INLINE Vector gate(Vector signal, Vector exponent) {
  const hn::RebindToSigned<Floats> bits;
  const Vector x = math::confine(signal, -math::kTanhLimit, math::kTanhLimit);
  const Vector z = hn::Mul(x, x);
  const Vector p = math::monic(z, 89918.5797F, 11598.6695F, 262.786486F);
  const Vector q = math::monic(z, 4234893.97F, 1957886.94F, 100361.721F, 993.682686F);

  const Vector t = math::confine(exponent, -60, 100);
  const Vector shift = splat(12582912.0F);
  const Vector shifted = hn::Add(t, shift);
  const Vector power =
      math::monic(hn::Sub(t, hn::Sub(shifted, shift)), 753.881823F, 522.550907F, 181.099312F, 41.8459763F, 7.29120793F);
  const auto scaled = hn::Add(hn::BitCast(bits, power), hn::ShiftLeft<23>(hn::BitCast(bits, shifted)));
  return hn::Div(hn::Mul(x, p),
                 hn::Mul(q, hn::MulAdd(hn::BitCast(Floats(), scaled), splat(2.81646080e-05F), splat(0.0212327860F))));
}

/// In two loops, since the constants of each fill the registers.
template <size_t N>
bool gate_tiles(const GatedConv::GatePass& given) {
  const GatedConv::GatePass pass = given;
  Vector total = splat(0);
  for (size_t channel = 0; channel < pass.channels; channel += kLanes) {
    for (size_t half = 0; half < 2; ++half) {
      const float* results = pass.results + 2 * channel + half * kLanes;
      const Vector bias = load(pass.bias + 2 * channel + half * kLanes);
      float* to = pass.sums + half * kLanes;
      for (const GatedConv::Tile& tile : pass.tiles) {
        const FoldedPoints<N> points(results, pass.point_stride);
        Vector sum = splat(-0.0F);
        TRACT_UNROLL for (size_t i = 0; i < N - 1; ++i) {
          const Vector value = points.output(i, bias, pass.outputs);
          sum = hn::Add(sum, value);
          store(value, to + i * 2 * kLanes);
          if (i + 1 == pass.outputs) break;
        }
        total = hn::Add(total, sum);
        to += tile.kept * 2 * kLanes;
        results += pass.width;
      }
    }
    const size_t count = std::min(kLanes, pass.channels - channel);
    const float* sums = pass.sums;
    for (const size_t place : pass.places) {
      store_first(gate(load(sums), load(sums + kLanes)), pass.y + place + channel, count);
      sums += 2 * kLanes;
    }
  }
  return hn::AllTrue(Floats(), hn::IsFinite(total));
}

}  // namespace

auto find_gate(size_t points) { return points == 6 ? gate_tiles<6> : gate_tiles<8>; }

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {
namespace {

WindowGeometry window_of(const WindowAxis& time, size_t sequences) { return {.batch = sequences, .x = time}; }

/// The products of the tiles, over those of the plain sums.
double tiled_share(const WindowAxis& time, size_t points) {
  const size_t products = std::max<size_t>(winograd::count_tiles(time, points), 4) * points;
  return static_cast<double>(products) / static_cast<double>(time.output * time.kernel);
}

}  // namespace

GatedConv::Weights::Weights(std::shared_ptr<const Filter> signal_filter, std::shared_ptr<const Filter> opening_filter,
                            size_t points)
    : signal(std::move(signal_filter)),
      opening(std::move(opening_filter)),
      points(points),
      inputs(signal->taps().inputs()),
      outputs(signal->taps().outputs()) {
  const size_t lanes = PanelLayout(1, 1).lanes;
  const size_t taps = signal->taps().width;
  layout = PanelLayout(points * inputs, 2 * round_up(outputs, lanes));
  std::vector<float> joined(taps * inputs * layout.columns);
  std::vector<float> scale(layout.columns, 1);
  bias.resize(layout.columns);
  for (size_t column = 0; column < layout.columns; column += lanes) {
    const Filter& filter = column / lanes % 2 == 0 ? *signal : *opening;
    const size_t channel = column / lanes / 2 * lanes;
    const size_t count = std::min(lanes, outputs - channel);
    if (filter.scale(channel) != nullptr) std::copy_n(filter.scale(channel), count, &scale[column]);
    if (filter.bias(channel) != nullptr) std::copy_n(filter.bias(channel), count, &bias[column]);
    for (size_t i = column; column / lanes % 2 == 1 && i < column + lanes; ++i) {
      scale[i] *= -std::numbers::log2e_v<float>;
      bias[i] *= -std::numbers::log2e_v<float>;
    }
    float* to = &joined[column];
    for (size_t tap = 0; tap < taps; ++tap) {
      const Matrix matrix = filter.taps().at(0, tap);
      for (size_t row = 0; row < inputs; ++row, to += layout.columns)
        std::memcpy(to, matrix.at(row, channel), count * sizeof(float));
    }
  }
  panels = AlignedFloats(layout.size());
  winograd::transform_taps(Taps::dense(joined.data(), 1, taps, inputs, layout.columns), scale.data(), {1, points},
                           layout, panels.data());
}

size_t GatedConv::choose_points(const WindowAxis& time, const Taps& signal, const Taps& opening) {
  if (time.stride != 1 || time.kernel < 2 || time.kernel > 5) return 0;
  if (signal.inputs() * signal.outputs() * sizeof(float) > tuning::kGatedTapOfL2.of(cache_sizes().l2)) return 0;
  const size_t points = tiled_share(time, 8) < tiled_share(time, 6) ? 8 : 6;
  return tiled_share(time, points) >= tuning::kMaxGatedProductShare || !suits_winograd(signal) ||
                 !suits_winograd(opening)
             ? 0
             : points;
}

GatedConv::GatedConv(std::shared_ptr<const Weights> weights, const WindowAxis& time, size_t sequences)
    : weights_(std::move(weights)),
      time_(time),
      guard_(window_of(time, sequences), {1, weights_->points}, weights_->inputs, tiled_share(time, weights_->points)),
      picked_signal_(whole_of({weights_->signal, {{.fn = ElementFn::Gate}}, window_of(time, sequences)})),
      picked_opening_(whole_of({weights_->opening, {}, window_of(time, sequences)})) {
  const Weights& w = *weights_;
  transforms_ = winograd::transforms_for(w.points, w.layout.isa);
  gate_ = TRACT_DISPATCH_TO(w.layout.isa, find_gate)(w.points);
  const std::vector<winograd::Tile> tiles = winograd::tiles_of(time, w.points);
  for (size_t sequence = 0; sequence < sequences; ++sequence) {
    for (const auto& [first, kept, input, present] : tiles) {
      tiles_.push_back({places_.size(), kept, (sequence * time.input + input) * w.inputs, present});
      for (size_t i = 0; i < kept; ++i)
        places_.push_back((sequence * time.output + first + i * time.dilation) * w.outputs);
    }
  }
  // A block's points and one panel's results fit in the L1 cache.
  const size_t line = round_up(w.inputs, w.layout.lanes);
  const size_t fitting = cache_sizes().l1 / sizeof(float) / w.points / (line + 2 * w.layout.width);
  block_tiles_ = std::max<size_t>(fitting / w.layout.tile_rows, 2) * w.layout.tile_rows;
  points_stride_ = round_up(block_tiles_ * line, 2 * kLineFloats) + kLineFloats;
  results_stride_ = round_up(block_tiles_ * w.layout.width, 2 * kLineFloats) + kLineFloats;
}

size_t GatedConv::scratch_floats(size_t workers) const {
  const size_t work = std::max(workers * worker_floats(), opening_floats() + picked_signal_.scratch_floats(workers));
  return std::max(guard_.route_floats() + work, guard_.scratch_floats(workers));
}

bool GatedConv::run_block(const float* x, float* y, std::span<const Tile> tiles, float* scratch) const {
  const Weights& w = *weights_;
  const size_t line = round_up(w.inputs, w.layout.lanes);
  float* const results = scratch + w.points * points_stride_;
  for (size_t i = 0; i < tiles.size(); ++i) {
    const Tile& tile = tiles[i];
    transforms_.input(
        {{x + tile.input, time_.dilation * w.inputs}, {scratch + i * line, points_stride_}, 1, w.inputs, tile.present});
  }
  const Product product = {.rows = tiles.size(),
                           .a = scratch,
                           .a_stride = line,
                           .c = results,
                           .c_stride = w.layout.width,
                           .batches = w.points,
                           .a_batch_stride = points_stride_,
                           .c_batch_stride = results_stride_,
                           .split_few_rows = false};
  const std::span<const size_t> places(&places_[tiles.front().place],
                                       tiles.back().place + tiles.back().kept - tiles.front().place);
  bool finite = true;
  for (size_t panel = 0; panel < w.layout.panels; ++panel) {
    const Interval columns = w.layout.panel(panel);
    const size_t channel = columns.begin / 2;
    multiply(product, Panels{w.layout, w.panels.data()}.slice({panel, panel + 1}));
    finite &= gate_({tiles, results, results_stride_, w.layout.width, &w.bias[columns.begin],
                     std::min(columns.size() / 2, w.outputs - channel), w.points - time_.kernel + 1,
                     results + w.points * results_stride_, y + channel, places});
  }
  return finite;
}

bool GatedConv::run_tiles(const float* x, float* y, float* scratch, Threads* threads) const {
  const PanelLayout& layout = weights_->layout;
  std::atomic<bool> finite = true;
  const size_t groups = divide_up(tiles_.size(), layout.tile_rows);
  split_work(threads, groups, layout.tile_rows * layout.cycles_per_row() * 3 / 2,
             [&](size_t begin, size_t end, int worker) {
               const size_t first = begin * layout.tile_rows;
               const std::span<const Tile> mine =
                   std::span(tiles_).subspan(first, std::min(tiles_.size(), end * layout.tile_rows) - first);
               const size_t blocks = divide_up(mine.size(), block_tiles_);
               for (size_t block = 0; block < blocks; ++block) {
                 const Interval part = part_of(mine.size(), block, blocks, layout.tile_rows);
                 if (!run_block(x, y, mine.subspan(part.begin, part.size()), scratch + worker * worker_floats()))
                   finite = false;
               }
             });
  return finite;
}

void GatedConv::run(const float* x, float* y, float* scratch, Threads* threads) const {
  const Pixels input = {x, weights_->inputs};
  float* const work = scratch + guard_.route_floats();
  const auto routes = guard_.run(input, scratch, threads, [&] { return run_tiles(x, y, work, threads); });
  const Pixels openings = {work, weights_->outputs};
  picked_opening_.run({input, work, weights_->outputs, {}, work + opening_floats(), threads}, routes);
  picked_signal_.run({input, y, weights_->outputs, {&openings, 1}, work + opening_floats(), threads}, routes);
}

}  // namespace tract::kernels
#endif
