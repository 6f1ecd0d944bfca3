#include <algorithm>

#include "core/passes/codegen/fused_layer.h"
#include "core/passes/codegen/layers.h"

namespace tract {
namespace {

// Each layer magnifies the errors of those before it by a little. Shortcuts, as in a residual net, damp that.
constexpr int kSensitiveDepth = 10;

size_t mark(Graph& graph) {
  std::vector<int> layers_after(graph.size(), INT32_MAX - 1);
  for (const End& output : graph.outputs()) layers_after[output.outlet.node] = 0;
  std::vector<NodeId> order = graph.order();
  std::ranges::reverse(order);
  size_t marked = 0;
  for (const NodeId id : order) {
    const auto* layer = graph.node(id).as<ops::FusedLayer>();
    const Outlets& inputs = graph.node(id).inputs;
    for (size_t slot = 0; slot < inputs.size(); ++slot) {
      // What a layer only joins to its result does not pass through its weights.
      const int depth = layers_after[id] + (layer != nullptr && slot == layer->slots.x_slot());
      layers_after[inputs[slot].node] = std::min(layers_after[inputs[slot].node], depth);
    }
    if (!layer || layers_after[id] < kSensitiveDepth || layer->stages[0].is_sensitive ||
        layer->stages[0].is_pointwise())
      continue;
    std::vector<ops::Stage> stages = layer->stages;
    stages[0].is_sensitive = true;
    graph.set_op(id, make_op<ops::FusedLayer>(std::move(stages), layer->slots));
    ++marked;
  }
  return marked;
}

}  // namespace

Pass mark_sensitive_layers() { return {"mark-sensitive-layers", {}, mark}; }

}  // namespace tract
