#include "core/kernels/conv/winograd_guard.h"

#include <array>
#include <atomic>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/kernels/conv/winograd_points.h"
#include "core/kernels/conv/winograd_transforms.h"
#include "core/kernels/dispatch.h"
#include "core/kernels/short_fraction.h"

#define HWY_TARGET_INCLUDE "core/kernels/conv/winograd_guard.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/lane_sums-inl.h"
#include "core/kernels/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {
namespace {

using namespace lanes;

/// Below this, squares that underflowed may be a large part of an energy.
constexpr float kMinEnergy = 1e-30F;

bool are_zeros(const float* values, size_t count) {
  for (size_t i = 0; i < count; i += kLanes) {
    if (!hn::AllTrue(Floats(), hn::Eq(load_first(values + i, std::min(kLanes, count - i)), splat(0)))) return false;
  }
  return true;
}

}  // namespace

/// Gives 0 only for a pixel of zeros, and NaN for one that is too small to measure.
void pixel_energies(Pixels input, size_t count, size_t channels, float* energies) {
  const size_t whole = channels / kLanes * kLanes;
  for (size_t first = 0; first < count; first += 4) {
    const float* pixels[4];
    Vector sums[4];
    TRACT_UNROLL for (size_t i = 0; i < 4; ++i) {
      pixels[i] = input.at(std::min(first + i, count - 1), 0);
      const Vector rest = whole == channels ? splat(0) : load_first(pixels[i] + whole, channels - whole);
      sums[i] = hn::Mul(rest, rest);
    }
    for (size_t channel = 0; channel < whole; channel += kLanes) {
      TRACT_UNROLL for (size_t i = 0; i < 4; ++i) {
        const Vector values = load_once(pixels[i] + channel);
        sums[i] = hn::MulAdd(values, values, sums[i]);
      }
    }
    const auto four = add_lanes(sums);
    const size_t end = std::min(first + 4, count);
    store_first(Four(), four, energies + first, end - first);
    if (HWY_LIKELY(hn::AllFalse(Four(), hn::Lt(four, hn::Set(Four(), kMinEnergy))))) continue;
    for (size_t i = first; i < end; ++i) {
      if (energies[i] < kMinEnergy && !are_zeros(input.at(i, 0), channels))
        energies[i] = std::numeric_limits<float>::quiet_NaN();
    }
  }
}

/// Writes whole vectors.
void add_energy_lines(const float* first, size_t lines, size_t line_step, size_t count, float* totals) {
  for (size_t i = 0; i < count; i += kLanes) {
    Vector total = splat(0);
    for (size_t line = 0; line < lines; ++line) total = hn::Add(total, load(first + line * line_step + i));
    store(total, totals + i);
  }
}

/// Routes a line of windows, given the energy of each of their columns. Gives the number that are not `Tiled`.
size_t route_line(const WindowAxis& x, const float* columns, const float* floors, Route* routes) {
  const size_t count = x.output, taps = x.kernel, step = x.dilation;
  std::fill_n(routes, count, Route::Tiled);
  size_t picked = 0;
  for (size_t first = 0; first < count; first += kLanes) {
    Vector energy = load(columns + first);
    for (size_t tap = 1; tap < taps; ++tap) energy = hn::Add(energy, load(columns + first + tap * step));
    const auto is_unsafe = hn::AndNot(hn::Ge(energy, load(floors + first)), hn::FirstN(Floats(), count - first));
    if (HWY_LIKELY(hn::AllFalse(Floats(), is_unsafe))) continue;
    HWY_ALIGN float energies[kLanes];
    store(energy, energies);
    for (size_t i = 0; i < std::min(kLanes, count - first); ++i) {
      if (energies[i] >= floors[first + i]) continue;
      routes[first + i] = energies[i] == 0 ? Route::Zeros : Route::Direct;
      ++picked;
    }
  }
  return picked;
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {
namespace {

float weight_at(const Matrix& matrix, size_t row, size_t column) {
  float weight = 0;
  std::memcpy(&weight, static_cast<const void*>(matrix.at(row, column)), sizeof weight);
  return weight;
}

bool is_zero_column(const Taps& taps, size_t column) {
  for (size_t tap = 0; tap < taps.height * taps.width; ++tap) {
    const Matrix matrix = taps.at(tap / taps.width, tap % taps.width);
    for (size_t row = 0; row < matrix.rows; ++row) {
      if (weight_at(matrix, row, column) != 0) return false;
    }
  }
  return true;
}

/// Whether an output channel ignores much of its window: half of one tap, or an eighth of all. The guard would count
/// energy that gives such an output nothing. A few input channels stand for all, so that most weights stay unread.
bool is_masked_or_pruned(const Taps& taps) {
  constexpr size_t kSampledInputs = 16;
  const size_t samples = std::min(kSampledInputs, taps.inputs()), count = taps.height * taps.width;
  std::vector<uint32_t> in_tap(taps.outputs()), in_worst_tap(taps.outputs()), in_all(taps.outputs());
  for (size_t tap = 0; tap < count; ++tap) {
    const Matrix matrix = taps.at(tap / taps.width, tap % taps.width);
    std::ranges::fill(in_tap, 0);
    for (size_t i = 0; i < samples; ++i) {
      // Unevenly spaced, since a mask may have a period.
      const size_t row = i * matrix.rows / samples + (i + tap) % (matrix.rows / samples);
      for (size_t column = 0; column < matrix.columns; ++column) in_tap[column] += weight_at(matrix, row, column) == 0;
    }
    for (size_t column = 0; column < matrix.columns; ++column) {
      in_worst_tap[column] = std::max(in_worst_tap[column], in_tap[column]);
      in_all[column] += in_tap[column];
    }
  }
  for (size_t column = 0; column < taps.outputs(); ++column) {
    const bool has_holes = 2 * size_t{in_worst_tap[column]} >= samples || 8 * size_t{in_all[column]} >= samples * count;
    if (has_holes && !is_zero_column(taps, column)) return true;
  }
  return false;
}

/// Whether its plain sums are often exact, which the transforms would spoil. Learned weights show that they are
/// not within their first few values.
bool column_has_exact_sums(const Taps& taps, size_t column) {
  constexpr size_t kFewMagnitudes = 8;  // as many as 4 bits give
  // As many as it takes to filter one input channel and ignore the others.
  const size_t few = std::max(kFewMagnitudes, taps.height * taps.width);
  std::array<float, winograd::kMaxTaps + 1> magnitudes;
  size_t distinct = 0;
  bool are_short = true;
  for (size_t tap = 0; tap < taps.height * taps.width; ++tap) {
    const Matrix matrix = taps.at(tap / taps.width, tap % taps.width);
    for (size_t row = 0; row < matrix.rows; ++row) {
      const float weight = std::abs(weight_at(matrix, row, column));
      if (weight == 0) continue;
      are_short = are_short && is_short_fraction(weight);
      const auto seen = std::span(magnitudes).first(distinct);
      if (distinct <= few && std::ranges::find(seen, weight) == seen.end()) magnitudes.at(distinct++) = weight;
      if (distinct > few && !are_short) return false;
    }
  }
  return distinct > 0;  // the transform of zeros is exact
}

}  // namespace

double min_window_share(Points points, size_t depth) {
  // Of an output, over the norm of its window times that of its filter.
  constexpr double kAllowedError = 1e-5;
  // The largest error that was measured, over the norms of the tile and the filter, for each unit of error growth.
  constexpr double kErrorPerGrowth = 5 * 0x1p-24;
  // Longer sums exceed that, by the root of their length, where one channel outweighs the others.
  constexpr double kShortSum = 128;
  const double ratio =
      kErrorPerGrowth * winograd::error_growth(points.y) * winograd::error_growth(points.x) / kAllowedError;
  return ratio * ratio * std::max(1.0, static_cast<double>(depth) / kShortSum);
}

bool suits_winograd(const Taps& taps) {
  for (size_t column = 0; column < taps.outputs(); ++column) {
    if (column_has_exact_sums(taps, column)) return false;
  }
  return !is_masked_or_pruned(taps);
}

WinogradGuard::WinogradGuard(const WindowGeometry& window, Points points, size_t channels, double tiled_share)
    : window_(window),
      channels_(channels),
      tiled_share_(tiled_share),
      min_share_(static_cast<float>(min_window_share(points, points.plain_lines(window.y.kernel) * channels))),
      y_tiles_(winograd::tiles_of(window.y, points.y)),
      x_tiles_(winograd::tiles_of(window.x, points.x)),
      // An axis with a stride has one tap, and the pixels that it skips get no position.
      positions_(window.x.output + (window.x.kernel - 1) * window.x.dilation),
      present_(WindowAxis{.input = window.x.input, .dilation = window.x.stride}.inside(-window.x.pad, positions_)),
      line_floats_(round_up(positions_, kLineFloats) + kLineFloats),
      energy_floats_(window.batch * window.y.input * line_floats_) {}

void WinogradGuard::measure(Pixels input, Interval positions, float* energies) const {
  const WindowAxis& x = window_.x;
  for (size_t line = positions.begin / line_floats_; line * line_floats_ < positions.end; ++line) {
    const size_t start = line * line_floats_;
    const Interval mine = {std::max(positions.begin, start), std::min(positions.end, start + line_floats_)};
    const size_t first = std::clamp(start + present_.begin, mine.begin, mine.end);
    const size_t end = std::clamp(start + present_.end, first, mine.end);
    std::fill(energies + mine.begin, energies + first, 0.0F);
    std::fill(energies + end, energies + mine.end, 0.0F);
    if (first == end) continue;
    const Pixels pixels = {input.at(line * x.input + x.first_input(first - start), 0), input.stride * x.stride};
    TRACT_DISPATCH_TO(isa_, pixel_energies)(pixels, end - first, channels_, energies + first);
  }
}

size_t WinogradGuard::route_windows(const float* energies, size_t tile_row, float* scratch, Route* routes) const {
  const WindowAxis &y = window_.y, &x = window_.x;
  const size_t image = tile_row / y_tiles_.size();
  const winograd::Tile& rows = y_tiles_[tile_row % y_tiles_.size()];
  float* const columns = scratch;
  float* const floors = scratch + line_floats_;
  const auto add_lines = [&](size_t first, size_t count) {
    const float* line = energies + (image * y.input + (count == 0 ? 0 : first)) * line_floats_;
    TRACT_DISPATCH_TO(isa_, add_energy_lines)(line, count, y.dilation * line_floats_, line_floats_, columns);
  };

  add_lines(rows.first_input, rows.present.size());
  for (const winograd::Tile& tile : x_tiles_) {
    float energy = 0;
    for (size_t i = tile.present.begin; i < tile.present.end; ++i)
      energy += columns[tile.first_output + i * x.dilation];
    // No window reaches a floor of NaN.
    const float floor = std::isinf(energy) ? std::numeric_limits<float>::quiet_NaN() : energy * min_share_;
    for (size_t i = 0; i < tile.kept; ++i) floors[tile.first_output + i * x.dilation] = floor;
  }

  size_t picked = 0;
  for (size_t i = 0; i < rows.kept; ++i) {
    const size_t line = rows.first_output + i * y.dilation;
    const Interval taps = y.inside(y.first_input(line), y.kernel);
    if (rows.kept > 1) add_lines(y.first_input(line) + taps.begin * y.dilation, taps.size());
    picked += TRACT_DISPATCH_TO(isa_, route_line)(x, columns, floors, routes + (image * y.output + line) * x.output);
  }
  return picked;
}

std::span<const Route> WinogradGuard::run(Pixels input, float* scratch, Threads* threads,
                                          FunctionRef<bool()> run_tiles) const {
  const std::span routes(reinterpret_cast<Route*>(scratch), window_.output_pixels());
  float* const energies = scratch + route_floats();
  split_work(threads, energy_floats_, 1 + channels_ / 16, [&](size_t begin, size_t end, int) {
    measure(input, {begin, end}, energies);
  });
  std::atomic<size_t> picked = 0;
  split_work(threads, window_.batch * y_tiles_.size(), 4 * positions_, [&](size_t begin, size_t end, int worker) {
    size_t count = 0;
    for (size_t row = begin; row < end; ++row)
      count += route_windows(energies, row, scratch + scratch_floats(worker), routes.data());
    if (count != 0) picked += count;
  });

  if (picked != 0 && static_cast<double>(routes.size() - picked) < tiled_share_ * static_cast<double>(routes.size())) {
    std::ranges::replace(routes, Route::Tiled, Route::Direct);
    return routes;
  }
  if (run_tiles()) return picked == 0 ? std::span<Route>() : routes;
  std::ranges::fill(routes, Route::Direct);
  return routes;
}

}  // namespace tract::kernels
#endif
