// Rewrites on layers that are already fused.

#include <algorithm>
#include <utility>

#include "core/cpu/lowering/lowering.h"
#include "core/cpu/ops/fused_layer.h"
#include "core/kernels/conv/bottleneck.h"
#include "core/kernels/tuning.h"
#include "core/ops/array/join.h"
#include "core/ops/build.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/pool.h"

namespace tract {
namespace {

using ops::FusedLayer;
using ops::Sublayer;

// A node that is one fused convolution or pool of fixed shape, with no factors on its input.
struct SimpleLayer {
  static std::optional<SimpleLayer> at(const Graph& graph, NodeId id) {
    const Node& node = graph.node(id);
    const auto* layer = node.as<FusedLayer>();
    if (!layer || layer->sublayers.size() != 1 || layer->slots.has_scale || layer->slots.all_channels != 0)
      return std::nullopt;
    const Sublayer& sublayer = layer->sublayers[0];
    const Fact& x = graph.fact(node.inputs.back());
    if ((!sublayer.as<ops::Conv>() && !sublayer.as<ops::Pool>()) || !x.is_fixed()) return std::nullopt;
    return SimpleLayer{id, node, sublayer, x, node.outputs[0].fact};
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
  const Sublayer& sublayer;
  const Fact& x;
  const Fact& y;
};

// Adds a layer under the name and origins of the node whose work it does, which a patch that replaces several
// layers would otherwise pool.
Outlet add_in_place_of(const Node& node, Patch& patch, FusedLayer layer, const Outlets& inputs) {
  Graph one;
  Outlets inner;
  for (const Outlet input : inputs) inner.push_back(one.add_input({}, patch.fact(input)));
  GraphBuilder builder(one);
  builder.name = node.name;
  builder.origins = node.origins;
  one.add_output({}, builder.add(make_op<FusedLayer>(std::move(layer)), std::move(inner)));
  return patch.inline_graph(one, inputs)[0];
}

Outlet add_in_place_of(const Node& node, Patch& patch, Sublayer sublayer, Outlets operands, Outlet x) {
  const ops::LayerSlots slots = {operands.size()};
  operands.push_back(x);
  return add_in_place_of(node, patch, FusedLayer({std::move(sublayer)}, slots), operands);
}

// A pool of one pixel, which copies every `steps`-th pixel of x.
Sublayer copying_sublayer(const Fact& x, const Ints& steps) {
  ops::Window window = ops::Window::plain(steps.size());
  window.strides = steps;
  return *Sublayer::of(make_op<ops::Pool>(ops::PoolFn::Max, Ints(steps.size(), 1), std::move(window)), {x});
}

Sublayer with_window(Sublayer sublayer, ops::Window window) {
  const auto* pool = sublayer.as<ops::Pool>();
  sublayer.op = pool ? make_op<ops::Pool>(pool->fn, pool->kernel, std::move(window))
                     : make_op<ops::Conv>(std::move(window), sublayer.is_depthwise());
  return sublayer;
}

// The same layer, giving only every `steps`-th output.
Sublayer with_fewer_outputs(const SimpleLayer& layer, const Ints& steps) {
  ops::Window window = *layer.sublayer.window();
  const Ints kernel = layer.sublayer.kernel();
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    const auto [before, after] = layer.sublayer.window()->padding(axis, layer.x.dim(int64_t(axis) + 1), kernel[axis]);
    window.before[axis] = *before.integer();
    window.after[axis] = *after.integer();
    window.strides[axis] *= steps[axis];
  }
  window.same = false;
  return with_window(layer.sublayer, std::move(window));
}

Outlet subsample(const SimpleLayer& layer, Patch& patch, Outlet x, const Ints& steps) {
  if (patch.fact(x).shape != layer.y.shape) x = ops::reshape(patch, x, *layer.y.shape);
  return add_in_place_of(layer.node, patch, copying_sublayer(patch.fact(x), steps), {}, x);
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
    if (!reader || !reader->sublayer.is_pointwise() || std::ranges::count(reader->operands(), match.output()))
      return std::nullopt;
    readers.push_back(*reader);
    if (reader->sublayer.window()->strides != readers[0].sublayer.window()->strides) return std::nullopt;
  }
  const Ints& steps = readers[0].sublayer.window()->strides;
  const auto is_small = [](int64_t stride) { return stride <= 8; };
  if (!std::ranges::all_of(steps, is_small) || !std::ranges::all_of(layer->sublayer.window()->strides, is_small) ||
      volume(steps) == 1)
    return std::nullopt;
  if (volume(steps) < kernels::tuning::kMinSubsamplingOverWinograd && volume(layer->sublayer.kernel()) > 1)
    return match.decline("Winograd saves as much");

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
    const bool only_subsamples = reader.sublayer.as<ops::Pool>() && reader.sublayer.epilogue.empty();
    const Sublayer dense = with_window(reader.sublayer, ops::Window::plain(steps.size()));
    moved.emplace_back(reader.output(),
                       only_subsamples ? fewer : add_in_place_of(reader.node, patch, dense, its_operands, fewer));
    patch.replace(moved.back().first, moved.back().second);
  }
  return patch;
}

bool is_average(const Sublayer& sublayer) {
  return sublayer.as<ops::Pool>() && sublayer.as<ops::Pool>()->fn == ops::PoolFn::Average;
}

// Two layers in the other order. The epilogue of the second, which alone has one, stays last.
Patch swapped(const Graph& graph, const SimpleLayer& first, const SimpleLayer& second) {
  Sublayer earlier = second.sublayer, later = first.sublayer;
  later.epilogue = std::exchange(earlier.epilogue, {});
  // An average of the bias would round it.
  if (!earlier.bias.empty()) {
    later.epilogue.insert(later.epilogue.begin(), {kernels::ElementFn::Add, std::exchange(earlier.bias, {})});
  }
  if (!later.absorbed.empty() && !earlier.absorbed.empty()) later.absorbed += ", ";
  later.absorbed += std::exchange(earlier.absorbed, {});
  Patch patch(graph);
  const Outlet between = add_in_place_of(second.node, patch, std::move(earlier), {}, first.input());
  patch.replace(second.output(), add_in_place_of(first.node, patch, std::move(later), second.operands(), between));
  return patch;
}

// pointwise(average(x)) = average(pointwise(x)), which averages fewer channels.
std::optional<Patch> pool_after_pointwise(Match& match) {
  const std::optional<SimpleLayer> pool = SimpleLayer::at(match.graph, match.id);
  if (!pool || !is_average(pool->sublayer)) return std::nullopt;
  const std::optional<SimpleLayer> conv = SimpleLayer::after(match.graph, match.output());
  if (!conv || !conv->sublayer.mixes_channels_only(conv->x) || !pool->sublayer.epilogue.empty()) return std::nullopt;
  if (pool->x.shape != pool->y.shape || *conv->y.dim(-1).integer() >= *conv->x.dim(-1).integer()) {
    return match.decline("the other order would be more work");
  }
  return swapped(match.graph, *pool, *conv);
}

// The same identity the other way round, for an average that leaves fewer pixels to multiply.
std::optional<Patch> pool_before_pointwise(Match& match) {
  const std::optional<SimpleLayer> conv = SimpleLayer::at(match.graph, match.id);
  if (!conv || !conv->sublayer.mixes_channels_only(conv->x) || !conv->sublayer.epilogue.empty()) return std::nullopt;
  const std::optional<SimpleLayer> pool = SimpleLayer::after(match.graph, match.output());
  if (!pool || !is_average(pool->sublayer) || !(pool->y.size() * 2 - pool->x.size()).is_at_most(0) ||
      pool->y.size() == 0)
    return std::nullopt;
  return swapped(match.graph, *conv, *pool);
}

std::optional<Patch> join_bottleneck(Match& match) {
  const std::optional<SimpleLayer> depthwise = SimpleLayer::at(match.graph, match.id);
  if (!depthwise || !depthwise->sublayer.is_depthwise() || depthwise->x.rank() != 4) return std::nullopt;
  if (depthwise->sublayer.weights.dim(-1) != 1 || depthwise->x.dim(-1) == 1) return std::nullopt;
  const auto pays = [](const std::optional<SimpleLayer>& layer, const Fact& shared) {
    const Shape shape = *shared.fixed_shape();
    return layer && layer->sublayer.mixes_channels_only(layer->x) &&
           kernels::Bottleneck::pays(layer->sublayer.weights.size(), shape[1], shape[2], shape[3]);
  };
  const auto before = SimpleLayer::at(match.graph, depthwise->input().node);
  const auto after = SimpleLayer::after(match.graph, match.output());
  const bool expands =
      pays(before, depthwise->x) && before->operands().empty() && match.graph.uses(depthwise->input()) == 1;
  const bool projects = pays(after, depthwise->y) && depthwise->operands().empty();
  if (!expands && !projects) return std::nullopt;

  std::vector<Sublayer> sublayers;
  if (expands) sublayers.push_back(before->sublayer);
  sublayers.push_back(depthwise->sublayer);
  if (projects) sublayers.push_back(after->sublayer);
  const SimpleLayer &first = expands ? *before : *depthwise, &last = projects ? *after : *depthwise;
  Patch patch(match.graph);
  Outlets inputs = last.operands();
  const ops::LayerSlots slots = {inputs.size()};
  inputs.push_back(first.input());
  patch.replace(last.output(), patch.add(make_op<FusedLayer>(std::move(sublayers), slots), std::move(inputs)));
  return patch;
}

bool joins_channels(const Graph& graph, const Node& node) {
  if (!node.as<ops::Concat>()) return false;
  const Fact& whole = node.outputs[0].fact;
  const std::optional<int64_t> axis = graph.fact(node.inputs.back()).integer();
  return whole.type == Type::F32 && whole.is_fixed() && whole.size() != 0 && (whole.rank() == 3 || whole.rank() == 4) &&
         (axis == -1 || axis == *whole.rank() - 1);
}

// Layers write straight into a concatenation along the channels, which they hand from one to the next.
std::optional<Patch> write_into_concat(Match& match) {
  const Graph& graph = match.graph;
  if (!joins_channels(graph, match.node)) return std::nullopt;
  const Output& result = match.node.outputs[0];
  if (graph.uses(match.output()) == 1 && result.fetches == 0 && joins_channels(graph, graph.node(result.readers[0]))) {
    return std::nullopt;  // its parts become those of the outer one
  }
  Outlets parts, pending = {match.output()};
  while (!pending.empty()) {
    const Outlet part = pending.back();
    pending.pop_back();
    const Node& node = graph.node(part);
    if (part == match.output() || (graph.uses(part) == 1 && joins_channels(graph, node))) {
      pending.insert(pending.end(), node.inputs.rbegin() + 1, node.inputs.rend());
    } else if (!match.fact(part).is_fixed()) {
      return std::nullopt;
    } else if (match.fact(part).size() != 0) {
      parts.push_back(part);
    }
  }
  const auto writer = [&](Outlet part) {
    const auto* layer = graph.node(part).as<FusedLayer>();
    return layer && layer->slots.all_channels == 0 && graph.uses(part) == 1 ? layer : nullptr;
  };
  const auto is_narrow = [&](Outlet part) {
    return *match.fact(part).dim(-1).integer() < int64_t(kernels::kLineFloats);
  };
  if (!std::ranges::any_of(parts, writer)) return match.decline("no part comes from a layer that only it reads");
  if (std::ranges::any_of(parts, is_narrow)) return match.decline("a part is narrower than a cache line");

  Patch patch(graph);
  Outlets so_far;
  int64_t channel = 0;
  for (const Outlet part : parts) {
    const FusedLayer* layer = writer(part);
    const Outlets own = layer ? graph.node(part).inputs : Outlets{part};
    ops::LayerSlots slots = layer ? layer->slots : ops::LayerSlots();
    slots.all_channels = *result.fact.dim(-1).integer();
    slots.first_channel = channel;
    auto sublayers =
        layer ? layer->sublayers : std::vector{copying_sublayer(match.fact(part), Ints(*result.fact.rank() - 2, 1))};
    so_far.insert(so_far.end(), own.begin(), own.end());
    so_far = {
        add_in_place_of(layer ? graph.node(part) : match.node, patch, FusedLayer(std::move(sublayers), slots), so_far)};
    channel += *match.fact(part).dim(-1).integer();
  }
  return match.replace(patch, so_far[0]);
}

}  // namespace

Pass reorder_layers() {
  return {"reorder-layers",
          {{"push-strides-up", push_strides_up},
           {"pool-after-pointwise", pool_after_pointwise},
           {"pool-before-pointwise", pool_before_pointwise}}};
}

Pass concatenate_in_place() { return {"concatenate-in-place", {{"write-into-concat", write_into_concat}}}; }

Pass join_layers() { return {"join-layers", {{"join-bottleneck", join_bottleneck}}}; }

}  // namespace tract
