#pragma once

#include <cstdint>
#include <string>

namespace tract {

/// Part `index` of `count`. Part 0 is the last one too, so that jobs may be numbered from 0 or from 1.
struct Shard {
  /// "2/8". Bad text is a UsageError.
  static Shard parse(const std::string& text);

  /// Whether the sample of that number, from 1, is in this part.
  bool holds(int64_t number) const { return number % count == index % count; }

  int64_t index = 1, count = 1;
};

}  // namespace tract
