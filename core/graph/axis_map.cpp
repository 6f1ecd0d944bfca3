#include "core/graph/axis_map.h"

#include <algorithm>
#include <numeric>

namespace tract {

AxisMap broadcast_axes(const Fact& input, const Fact& output) {
  AxisMap map(*input.rank());
  std::iota(map.begin(), map.end(), *output.rank() - *input.rank());
  return map;
}

AxisMap leading_axes(const Fact& input, int mixed_count) {
  AxisMap map(*input.rank(), kMixed);
  std::iota(map.begin(), map.end() - std::min(mixed_count, *input.rank()), 0);
  return map;
}

AxisMap mixed_axes(const Fact& input) { return leading_axes(input, *input.rank()); }

AxisMap axes_around(const Fact& input, std::optional<int64_t> axis, int shift) {
  if (!axis) return mixed_axes(input);
  AxisMap map = leading_axes(input, 0);
  const int mixed = resolve_axis(*axis, map.size());
  map[mixed] = kMixed;
  for (size_t later = mixed + 1; later < map.size(); ++later) map[later] += shift;
  return map;
}

std::optional<std::vector<AxisMap>> axis_maps(const Graph& graph, NodeId id) {
  const Facts in = graph.input_facts(id), out = graph.output_facts(id);
  const auto has_rank = [](const Fact& fact) { return fact.shape.has_value(); };
  if (out.empty() || !std::ranges::all_of(in, has_rank) || !std::ranges::all_of(out, has_rank)) return std::nullopt;
  std::vector<AxisMap> maps;
  for (size_t slot = 0; slot < in.size(); ++slot) {
    maps.push_back(graph.node(id).op->axis_map(slot, in, out));
    if (maps.back().size() != in[slot].shape->size()) return std::nullopt;
  }
  return maps;
}

}  // namespace tract
