#pragma once

#include "app/cli/render/listing_text.h"

namespace tract::app {

/// A graph as boxes within boxes, by its name scopes. Each scope is laid out on its own with its children folded, so
/// the time is linear in the graph's size, and the page can unfold a box by stretching the space around it.
struct ScopeTree {
  /// In an edge, these stand for all that lies outside the scope.
  static constexpr int kEntry = -1, kExit = -2;

  struct Edge {
    int from, to;
    /// x, y, x, y...: a cubic spline, within the scope. Empty for an edge that is left out of the layout.
    std::vector<int> points;
  };

  struct Box {
    int parent = -1;
    std::string label;
    /// The second line.
    std::string detail;
    /// Null for a plain scope. A row with bodies has children too.
    const Listing* listing = nullptr;
    const Listing::Row* row = nullptr;
    std::vector<int> children;
    std::vector<Edge> edges;
    /// Folded, and with its centre at x and y within its parent.
    int width = 0, height = 0, x = 0, y = 0;
    /// Of the drawing of its children.
    int inner_width = 0, inner_height = 0;
  };

  ScopeTree(const Listing& listing, const View& view);

  /// The first is the root.
  std::vector<Box> boxes;
  std::map<const Listing::Row*, int> box_of;
};

/// Places the boxes and routes the edges, with Graphviz's `dot`.
void lay_out(ScopeTree& tree);

}  // namespace tract::app
