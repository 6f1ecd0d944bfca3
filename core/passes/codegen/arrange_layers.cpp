// Rewrites on layers that are already fused.

#include <algorithm>

#include "core/kernels/conv/bottleneck.h"
#include "core/ops/build.h"
#include "core/ops/conv.h"
#include "core/ops/pool.h"
#include "core/passes/codegen/fused_layer.h"
#include "core/passes/codegen/layers.h"

namespace tract {
namespace {

using ops::FusedLayer;
using ops::Stage;

// A node that is one fused convolution or pool of fixed shape, with no factors on its input.
struct SimpleLayer {
  static std::optional<SimpleLayer> at(const Graph& graph, NodeId id) {
    const Node& node = graph.node(id);
    const auto* layer = node.as<FusedLayer>();
    if (!layer || layer->stages.size() != 1 || layer->slots.has_scale) return std::nullopt;
    const Stage& stage = layer->stages[0];
    const Fact& x = graph.fact(node.inputs.back());
    if ((!stage.as<ops::Conv>() && !stage.as<ops::Pool>()) || !x.is_fixed()) return std::nullopt;
    return SimpleLayer{id, node, stage, x, node.outputs[0].fact};
  }

  // The only reader of `outlet`, which it takes as x.
  static std::optional<SimpleLayer> after(const Graph& graph, Outlet outlet) {
    if (graph.uses(outlet) != 1 || graph.output(outlet).fetches != 0) return std::nullopt;
    std::optional<SimpleLayer> layer = at(graph, graph.output(outlet).readers[0]);
    return layer && layer->input() == outlet ? layer : std::nullopt;
  }

  Outlet input() const { return node.inputs.back(); }
  Outlet output() const { return {id, 0}; }
  Outlets operands() const { return {node.inputs.begin(), node.inputs.end() - 1}; }

  NodeId id;
  const Node& node;
  const Stage& stage;
  const Fact& x;
  const Fact& y;
};

Outlet add_stages(Builder& builder, std::vector<Stage> stages, Outlets operands, Outlet x) {
  const ops::StageInputs slots = {operands.size()};
  operands.push_back(x);
  return builder.add(make_op<FusedLayer>(std::move(stages), slots), std::move(operands));
}

// Adds a stage under the name and origins of the node whose work it does, which a patch that replaces several
// layers would otherwise pool.
Outlet add_in_place_of(const Node& node, Patch& patch, Stage stage, Outlets operands, Outlet x) {
  Graph one;
  Outlets inner;
  for (const Outlet operand : operands) inner.push_back(one.add_input({}, patch.fact(operand)));
  const Outlet inner_x = one.add_input({}, patch.fact(x));
  GraphBuilder builder(one);
  builder.name = node.name;
  builder.origins = node.origins;
  one.add_output({}, add_stages(builder, {std::move(stage)}, std::move(inner), inner_x));
  operands.push_back(x);
  return patch.inline_graph(one, operands)[0];
}

Stage with_window(Stage stage, ops::Window window) {
  const auto* pool = stage.as<ops::Pool>();
  stage.op = pool ? make_op<ops::Pool>(pool->fn, pool->kernel, std::move(window))
                  : make_op<ops::Conv>(std::move(window), stage.is_depthwise());
  return stage;
}

// The same layer, giving only every `steps`-th output.
Stage with_fewer_outputs(const SimpleLayer& layer, const Ints& steps) {
  ops::Window window = *layer.stage.window();
  const Ints kernel = layer.stage.kernel();
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    const auto [before, after] = layer.stage.window()->padding(axis, layer.x.dim(int64_t(axis) + 1), kernel[axis]);
    window.before[axis] = *before.integer();
    window.after[axis] = *after.integer();
    window.strides[axis] *= steps[axis];
  }
  window.same = false;
  return with_window(layer.stage, std::move(window));
}

Outlet subsample(const SimpleLayer& layer, Patch& patch, Outlet x, const Ints& steps) {
  if (patch.fact(x).shape != layer.y.shape) x = ops::reshape(patch, x, *layer.y.shape);
  ops::Window window = ops::Window::plain(steps.size());
  window.strides = steps;
  const OpPtr pool = make_op<ops::Pool>(ops::PoolFn::Max, Ints(steps.size(), 1), std::move(window));
  return add_in_place_of(layer.node, patch, *Stage::of(pool, {patch.fact(x)}), {}, x);
}

// If every reader of a layer takes single pixels with the same strides, the layer need not compute the others.
std::optional<Patch> push_strides_up(Match& match) {
  const std::optional<SimpleLayer> layer = SimpleLayer::at(match.graph, match.id);
  if (!layer || match.node.outputs[0].fetches != 0 || match.node.outputs[0].readers.empty() || layer->y.size() == 0)
    return std::nullopt;
  // One reader may be an operand of another, so those with fewer operands go first.
  std::vector<NodeId> ids = match.node.outputs[0].readers;
  std::ranges::sort(ids, {}, [&](NodeId id) { return match.graph.node(id).inputs.size(); });
  std::vector<SimpleLayer> readers;
  for (const NodeId id : ids) {
    const std::optional<SimpleLayer> reader = SimpleLayer::at(match.graph, id);
    if (!reader || !reader->stage.is_pointwise() || std::ranges::count(reader->operands(), match.output()))
      return std::nullopt;
    readers.push_back(*reader);
    if (reader->stage.window()->strides != readers[0].stage.window()->strides) return std::nullopt;
  }
  const Ints& steps = readers[0].stage.window()->strides;
  const auto is_small = [](int64_t stride) { return stride <= 8; };
  if (!std::ranges::all_of(steps, is_small) || !std::ranges::all_of(layer->stage.window()->strides, is_small) ||
      volume(steps) == 1)
    return std::nullopt;
  if (volume(steps) < 4 && volume(layer->stage.kernel()) > 1) return match.decline("Winograd saves as much");

  Patch patch(match.graph);
  Outlets operands = layer->operands();
  for (Outlet& operand : operands) {
    if (match.fact(operand).size() == layer->y.size()) operand = subsample(*layer, patch, operand, steps);
  }
  const Outlet fewer = add_in_place_of(match.node, patch, with_fewer_outputs(*layer, steps), operands, layer->input());
  std::vector<std::pair<Outlet, Outlet>> moved;
  for (const SimpleLayer& reader : readers) {
    Outlets its_operands = reader.operands();
    for (const auto& [old, by] : moved) std::ranges::replace(its_operands, old, by);
    const bool only_subsamples = reader.stage.as<ops::Pool>() && reader.stage.epilogue.empty();
    const Stage dense = with_window(reader.stage, ops::Window::plain(steps.size()));
    moved.emplace_back(reader.output(),
                       only_subsamples ? fewer : add_in_place_of(reader.node, patch, dense, its_operands, fewer));
    patch.replace(moved.back().first, moved.back().second);
  }
  return patch;
}

// pointwise(average(x)) = average(pointwise(x)), which averages fewer channels.
std::optional<Patch> pool_after_pointwise(Match& match) {
  const std::optional<SimpleLayer> pool = SimpleLayer::at(match.graph, match.id);
  if (!pool || !pool->stage.as<ops::Pool>() || pool->stage.as<ops::Pool>()->fn != ops::PoolFn::Average)
    return std::nullopt;
  const std::optional<SimpleLayer> conv = SimpleLayer::after(match.graph, match.output());
  if (!conv || !conv->stage.mixes_channels_only(conv->x) || !pool->stage.epilogue.empty()) return std::nullopt;
  if (pool->x.shape != pool->y.shape || *conv->y.dim(-1).integer() >= *conv->x.dim(-1).integer()) {
    return match.decline("the other order would be more work");
  }
  Stage first = conv->stage, second = pool->stage;
  std::swap(first.epilogue, second.epilogue);
  std::swap(first.absorbed, second.absorbed);
  Patch patch(match.graph);
  const Outlet mixed = add_in_place_of(conv->node, patch, std::move(first), {}, pool->input());
  patch.replace(conv->output(), add_in_place_of(pool->node, patch, std::move(second), conv->operands(), mixed));
  return patch;
}

std::optional<Patch> join_bottleneck(Match& match) {
  const std::optional<SimpleLayer> depthwise = SimpleLayer::at(match.graph, match.id);
  if (!depthwise || !depthwise->stage.is_depthwise() || depthwise->x.rank() != 4) return std::nullopt;
  if (depthwise->stage.weights.dim(-1) != 1 || depthwise->x.dim(-1) == 1) return std::nullopt;
  const auto pays = [](const std::optional<SimpleLayer>& layer, const Fact& shared) {
    const Shape shape = *shared.fixed_shape();
    return layer && layer->stage.mixes_channels_only(layer->x) &&
           kernels::Bottleneck::pays(layer->stage.weights.size(), shape[1], shape[2], shape[3]);
  };
  const auto before = SimpleLayer::at(match.graph, depthwise->input().node);
  const auto after = SimpleLayer::after(match.graph, match.output());
  const bool expands =
      pays(before, depthwise->x) && before->operands().empty() && match.graph.uses(depthwise->input()) == 1;
  const bool projects = pays(after, depthwise->y) && depthwise->operands().empty();
  if (!expands && !projects) return std::nullopt;

  std::vector<Stage> stages;
  if (expands) stages.push_back(before->stage);
  stages.push_back(depthwise->stage);
  if (projects) stages.push_back(after->stage);
  const SimpleLayer &first = expands ? *before : *depthwise, &last = projects ? *after : *depthwise;
  Patch patch(match.graph);
  patch.replace(last.output(), add_stages(patch, std::move(stages), last.operands(), first.input()));
  return patch;
}

}  // namespace

Pass reorder_layers() {
  return {"reorder-layers", {{"push-strides-up", push_strides_up}, {"pool-after-pointwise", pool_after_pointwise}}};
}

Pass join_layers() { return {"join-layers", {{"join-bottleneck", join_bottleneck}}}; }

}  // namespace tract
