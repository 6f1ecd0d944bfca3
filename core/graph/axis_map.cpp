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

}  // namespace tract
