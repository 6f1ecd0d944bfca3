#include "core/pulse/history.h"

#include <fmt/format.h>

#include <set>

namespace tract {
namespace {

// Equal names are numbered as in State::freeze.
std::map<std::string, size_t> layout_at(const std::vector<HistoryUse>& uses, int64_t beats) {
  std::map<std::string, size_t> contents;
  std::map<std::string, int> namesakes;
  std::set<std::pair<size_t, HistoryUse::Fetch>> delays;
  for (const HistoryUse& use : uses) {
    if (!delays.emplace(use.content, use.fetch(beats)).second) continue;
    const int earlier = namesakes[use.name]++;
    if (use.frames_kept > 0) contents[earlier ? fmt::format("{}#{}", use.name, earlier) : use.name] = use.content;
  }
  return contents;
}

}  // namespace

HistoryUse::Fetch HistoryUse::fetch(int64_t beats) const {
  const bool is_sparse = window.taps > 1 && window.dilation > frames_per_beat * beats;
  return is_sparse ? Fetch{0, window.taps, window.dilation} : Fetch{window.overhang};
}

std::vector<std::map<std::string, size_t>> history_layouts(const std::vector<HistoryUse>& uses, int64_t beats) {
  std::set<int64_t> turning_points = {1};
  for (const HistoryUse& use : uses) {
    if (use.window.taps > 1) turning_points.insert((use.window.dilation - 1) / use.frames_per_beat + 1);
  }
  std::vector layouts = {layout_at(uses, beats)};
  for (const int64_t other : turning_points) layouts.push_back(layout_at(uses, other));
  return layouts;
}

}  // namespace tract
