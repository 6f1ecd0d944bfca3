#pragma once

#include "core/graph/graph.h"

namespace tract {

/// Where to draw an input's elements from.
struct DrawRange {
  /// One bound for all elements, or one for each position along the last axis.
  std::vector<double> low, high;
  /// Whether even an input of floats takes whole numbers.
  bool is_whole = false;

  bool operator==(const DrawRange&) const = default;
};

/// What a graph does with one of its inputs, as far as that tells which values it is meant for. The input is followed
/// through moves, casts, constant scales and offsets, and into bodies.
struct InputUse {
  /// The values that stay within everything that it indexes.
  std::optional<DrawRange> indices;
  /// Whether it is a mask, in which ones keep and zeros hide.
  bool is_mask = false;
  /// Beyond -1..1: the ranges that the graph's scales and offsets bring to about there, and one that spans the
  /// constants at which the graph clips it or with which it compares it.
  std::vector<DrawRange> ranges;
};

/// For an analysed graph, whose symbols have these sizes.
InputUse use_of_input(const Graph& graph, size_t input, const Bindings& sizes);

}  // namespace tract
