#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <numeric>

namespace tract {
namespace {

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (const unsigned char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const bool differs = std::tolower(letter) != std::tolower(static_cast<unsigned char>(b[j]));
      const size_t best = std::min({row[j] + 1, row[j + 1] + 1, diagonal + differs});
      diagonal = row[j + 1];
      row[j + 1] = best;
    }
  }
  return row.back();
}

// Users often leave out a name's scope, so its last part counts as nearly the name.
size_t name_distance(std::string_view name, std::string_view candidate) {
  constexpr size_t kLongest = 200;
  name = name.substr(0, kLongest);
  const size_t whole = edit_distance(name, candidate.substr(0, kLongest));
  const size_t slash = candidate.rfind('/');
  if (slash == std::string_view::npos) return whole;
  return std::min(whole, 1 + edit_distance(name, candidate.substr(slash + 1, kLongest)));
}

}  // namespace

std::string join(std::span<const std::string> parts, std::string_view separator) {
  std::string text;
  for (size_t i = 0; i < parts.size(); ++i) text.append(i ? separator : "").append(parts[i]);
  return text;
}

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string describe_bytes(double bytes) {
  constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.{}f} {}", bytes, unit ? 1 : 0, kUnits[unit]);
}

std::string suggest(std::string_view name, std::span<const std::string> candidates) {
  std::vector<std::pair<size_t, size_t>> ranked;
  for (size_t i = 0; i < candidates.size(); ++i) ranked.emplace_back(name_distance(name, candidates[i]), i);
  std::ranges::sort(ranked);
  std::vector<std::string> nearest;
  for (const auto& [distance, index] : ranked) {
    if (nearest.size() == 3 || distance > ranked[0].first + 2) break;
    nearest.push_back("'" + candidates[index] + "'");
  }
  return nearest.empty() ? "" : "did you mean " + join(nearest, " or ") + "?";
}

}  // namespace tract
