#include "app/cli/render/distribution_report.h"

#include <algorithm>

#include "app/cli/render/json.h"

namespace tract::app {

std::string distribution_text(const Distribution& d) {
  std::string text = fmt::format("min {:.4g}, max {:.4g}, mean {:.4g}, std {:.4g}", d.min, d.max, d.mean, d.deviation);
  if (d.zeros > 0) text += fmt::format(", {:.3g}% zeros", 100.0 * double(d.zeros) / double(d.elements));
  if (d.nans > 0) text += fmt::format(", {} NaN", d.nans);
  if (d.infinities > 0) text += fmt::format(", {} infinite", d.infinities);
  return text;
}

std::string sparkline(const Distribution& distribution) {
  constexpr std::array<std::string_view, 9> kBars = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  std::array<int64_t, 8> bins{};
  for (size_t i = 0; i < distribution.histogram.size(); ++i)
    bins[i * bins.size() / distribution.histogram.size()] += distribution.histogram[i];
  const int64_t most = std::max<int64_t>(std::ranges::max(bins), 1);
  std::string text;
  for (const int64_t count : bins) text += kBars[(count * 8 + most - 1) / most];
  return text;
}

Json distribution_json(const Distribution& d) {
  return {{"elements", d.elements},
          {"min", d.min},
          {"max", d.max},
          {"mean", real_json(d.mean)},
          {"std", real_json(d.deviation)},
          {"zeros", d.zeros},
          {"nans", d.nans},
          {"infinities", d.infinities},
          {"f16_overflows", d.f16_overflows},
          {"f16_underflows", d.f16_underflows},
          {"histogram", d.histogram}};
}

}  // namespace tract::app
