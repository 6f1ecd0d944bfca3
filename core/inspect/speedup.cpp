#include "core/inspect/speedup.h"

#include <algorithm>
#include <cmath>

namespace tract {
namespace {

constexpr double kErrorRate = 0.05;
// Two loads of one model differ by up to about this much, by where their memory happens to lie. No number of slices
// averages that away.
constexpr double kPlacementFactor = 1.02;

// The sign test: how many of so many values may be dropped at each end, so that the rest still enclose the true median.
std::optional<size_t> droppable(size_t count) {
  const auto n = double(count);
  std::optional<size_t> dropped;
  double tail = 0, log_chance = -n * std::log(2.0);
  for (size_t k = 0; 2 * (tail += std::exp(log_chance)) <= kErrorRate; ++k) {
    dropped = k;
    log_chance += std::log((n - double(k)) / double(k + 1));
  }
  return dropped;
}

}  // namespace

Speedup Speedup::inverse() const {
  return {1 / ratio, interval ? std::optional(Interval{1 / interval->high, 1 / interval->low}) : std::nullopt};
}

// Slices that ran side by side met the same machine, so their ratios are nearly independent even where their times
// drift.
Speedup speedup_over(const Latency& own, const Latency& other) {
  Speedup speedup{other.median / own.median};
  std::vector<double> ratios;
  for (size_t i = 0; i < std::min(own.slice_medians.size(), other.slice_medians.size()); ++i)
    ratios.push_back(other.slice_medians[i] / own.slice_medians[i]);
  std::ranges::sort(ratios);
  if (const std::optional<size_t> dropped = droppable(ratios.size())) {
    speedup.interval = {std::min(ratios[*dropped], speedup.ratio) / kPlacementFactor,
                        std::max(ratios[ratios.size() - 1 - *dropped], speedup.ratio) * kPlacementFactor};
  }
  return speedup;
}

}  // namespace tract
