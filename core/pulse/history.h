#pragma once

#include <compare>
#include <map>
#include <string>
#include <vector>

namespace tract {

/// What a node needs of a signal's past. It is the same for every pulse, but which needs share a Delay is not, and a
/// saved state has a key for each Delay.
struct HistoryUse {
  /// How the frames leave the Delay: as one run that is `overhang` longer than a pulse, or as a run for each tap.
  struct Fetch {
    int64_t overhang = 0, taps = 1, dilation = 0;
    auto operator<=>(const Fetch&) const = default;
  };

  /// Taps that lie further apart than a pulse is long are fetched without the frames between them.
  Fetch fetch(int64_t beats) const;

  /// Of the Delay, if this use is the first of it.
  std::string name;
  /// The same for all uses that keep the same frames.
  size_t content = 0;
  int64_t frames_kept = 0, frames_per_beat = 1;
  /// Its taps count only if they can be fetched apart.
  Fetch window;
};

/// The keys under which streams save their histories, each with its content: a map for every way in which a pulse can
/// make the uses share. The first is for a pulse of `beats`.
std::vector<std::map<std::string, size_t>> history_layouts(const std::vector<HistoryUse>& uses, int64_t beats);

}  // namespace tract
