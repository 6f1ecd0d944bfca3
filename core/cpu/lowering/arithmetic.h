#pragma once

#include <string>
#include <vector>

#include "core/kernels/precision.h"

namespace tract {

class Graph;
using kernels::Precision;

/// What the user asked of products with constant weights.
struct Arithmetic {
  /// Refuses a pattern that names no node of `graph`, and logs a note if this CPU keeps to f32.
  void check(const Graph& graph) const;

  Precision precision = Precision::F32;
  /// Globs for the nodes that stay in f32. Each may leave out a name's outer scopes.
  std::vector<std::string> keep_f32;
};

}  // namespace tract
