#include "app/optimize/sensitivity.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "core/graph/leaves.h"

namespace tract::app {

Graph with_shaken_weights(Graph graph, int trial) {
  const float step = trial % 2 == 0 ? 0x1p-20F : -0x1p-20F;
  std::mt19937 random(trial / 2);
  for (const NodeId id : graph.order()) {
    const auto* constant = graph.node(id).as<Const>();
    if (!constant || constant->value.type() != Type::F32 || constant->value.size() < 2) continue;
    Tensor shaken = constant->value.clone();
    // Whole numbers are more likely sizes or masks than weights.
    for (float& weight : shaken.mutable_values<float>()) {
      if (weight != std::trunc(weight)) weight += weight * (random() % 2 == 0 ? step : -step);
    }
    graph.mutable_fact({id}) = Fact::constant(shaken);
    graph.set_op(id, make_op<Const>(std::move(shaken)));
  }
  return graph;
}

Tensor nearest_within_spread(const Tensor& got, const Tensor& want, const Tensors& shaken) {
  if (got.shape() != want.shape() || got.type() != want.type() || !is_plain(want.type()) || is_complex(want.type())) {
    return want;
  }
  const std::vector<double> target = got.doubles();
  std::vector<double> nearest = want.doubles();
  Tensor result = want.clone();
  for (const Tensor& sample : shaken) {
    if (sample.shape() != want.shape()) continue;
    const std::vector<double> reached = sample.doubles();
    for (int64_t i = 0; i < want.size(); ++i) {
      const auto [low, high] = std::minmax(nearest[i], reached[i]);
      // An index between two others is no nearer to being right.
      const bool covers = is_float(want.type()) ? low <= target[i] && target[i] <= high : reached[i] == target[i];
      const bool is_nearer =
          is_float(want.type()) && std::abs(reached[i] - target[i]) < std::abs(nearest[i] - target[i]);
      if (!std::isfinite(high - low) || low == high || !(covers || is_nearer)) continue;
      nearest[i] = covers ? target[i] : reached[i];
      copy_elements(result, i, covers ? got : sample, i, 1);
    }
  }
  return result;
}

}  // namespace tract::app
