#pragma once

#include "core/graph/graph.h"

namespace tract {

/// A graph as it was before any rewrite, for the sizes at which its symbolic facts do not hold.
///
/// Analysis takes the -1 of a Reshape from [N,S,4] to [N,-1] to be 4*S, and rewrites rely on that. But where a dim of
/// the target is 0, the -1 is worked out without the zeros of either side, so it is 4 if N and S are both 0.
/// And a Reshape that rewrites have merged with another no longer refuses the sizes that it cannot divide.
struct Fallback {
  /// Null if the facts hold for all sizes.
  static std::shared_ptr<const Fallback> of(const Graph& analysed);

  bool is_needed(const Bindings& bindings) const;

  Graph graph;
  /// The facts hold unless one of these is 0.
  Dims sizes;
  /// They hold only if these are all 0: what a view gives, less what it takes.
  Dims lost_elements;
};

}  // namespace tract
