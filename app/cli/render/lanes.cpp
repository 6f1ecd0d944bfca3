#include "app/cli/render/lanes.h"

#include <algorithm>
#include <array>
#include <tuple>

namespace tract::app {
namespace {

constexpr size_t kMaxLanes = 10;
constexpr uint32_t kFree = -1;

enum class Use : uint8_t { None, Passes, Feeds, Ends };

const char* glyph(Use use, bool goes_left, bool goes_right) {
  switch (use) {
    case Use::None: return goes_left ? "─" : " ";
    case Use::Passes: return "│";
    case Use::Feeds: return goes_left && goes_right ? "┼" : goes_left ? "┤" : "├";
    default: return goes_left && goes_right ? "┴" : goes_left ? "╯" : "╰";
  }
}

}  // namespace

Lanes::Lanes(const std::vector<std::vector<uint32_t>>& sources) : lines(sources.size()) {
  std::vector<uint32_t> last_reader(sources.size());
  for (uint32_t line = 0; line < sources.size(); ++line) {
    for (const uint32_t source : sources[line]) last_reader[source] = line;
  }
  // The line whose result runs down each lane.
  std::array<uint32_t, kMaxLanes> lanes;
  lanes.fill(kFree);
  std::vector<size_t> lanes_drawn(sources.size());
  for (uint32_t line = 0; line < sources.size(); ++line) {
    // With every lane taken, the edge that goes furthest gives way.
    const auto reach = [&](uint32_t source) { return source == kFree ? kFree : last_reader[source]; };
    if (std::ranges::none_of(lanes, [&](uint32_t source) { return source == kFree || reach(source) == line; }))
      *std::ranges::max_element(lanes, {}, reach) = kFree;
    std::array<Use, kMaxLanes> uses{};
    for (size_t lane = 0; lane < kMaxLanes; ++lane) {
      if (lanes[lane] == kFree) continue;
      const bool is_read = std::ranges::count(sources[line], lanes[lane]) > 0;
      uses[lane] = !is_read ? Use::Passes : last_reader[lanes[lane]] == line ? Use::Ends : Use::Feeds;
      if (uses[lane] == Use::Ends) lanes[lane] = kFree;
    }
    const size_t own =
        std::ranges::find(uses, std::ranges::count(uses, Use::Ends) ? Use::Ends : Use::None) - uses.begin();
    if (last_reader[line] > line) lanes[own] = line;
    size_t left = own, right = own, count = own + 1;
    for (size_t lane = 0; lane < kMaxLanes; ++lane) {
      if (uses[lane] >= Use::Feeds) std::tie(left, right) = std::pair(std::min(left, lane), std::max(right, lane));
      if (uses[lane] != Use::None) count = std::max(count, lane + 1);
    }
    for (size_t lane = 0; lane < count; ++lane) {
      const bool goes_left = left < lane && lane <= right, goes_right = left <= lane && lane < right;
      lines[line].beside += lane == own ? "●" : glyph(uses[lane], goes_left, goes_right);
      lines[line].beside += goes_right ? "─" : " ";
      lines[line].below += lanes[lane] == kFree ? "  " : "│ ";
    }
    lanes_drawn[line] = count;
    width = std::max(width, 2 * count);
  }
  for (size_t line = 0; line < lines.size(); ++line) {
    lines[line].beside.append(width - 2 * lanes_drawn[line], ' ');
    lines[line].below.append(width - 2 * lanes_drawn[line], ' ');
  }
}

}  // namespace tract::app
