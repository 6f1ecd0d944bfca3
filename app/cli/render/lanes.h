#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tract::app {

/// The edges of a graph, drawn down the left of its lines.
///
///     ●    relu
///     ├─●  conv
///     ●─╯  add
struct Lanes {
  struct Line {
    /// Beside the node, and beside any further lines about it. Both are `width` columns wide.
    std::string beside, below;
  };

  /// `sources` lists, for each line, the earlier lines that it reads. Edges past the widest drawing are left out.
  explicit Lanes(const std::vector<std::vector<uint32_t>>& sources);

  std::vector<Line> lines;
  size_t width = 0;
};

}  // namespace tract::app
