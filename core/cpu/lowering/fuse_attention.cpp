#include <algorithm>
#include <cmath>

#include "core/cpu/lowering/lowering.h"
#include "core/cpu/lowering/strided_view.h"
#include "core/cpu/ops/fused_attention.h"
#include "core/ops/array/layout.h"
#include "core/ops/math/binary.h"
#include "core/ops/math/matmul.h"
#include "core/ops/nn/normalise.h"

namespace tract {
namespace {

using ops::BinaryFn;

Shape shape_of(const Graph& graph, Outlet outlet) { return *graph.fact(outlet).fixed_shape(); }

Shape with_matrix(Shape batch, int64_t rows, int64_t columns) {
  batch.insert(batch.end(), {rows, columns});
  return batch;
}

Shape batch_of(const Shape& shape) { return {shape.begin(), shape.end() - 2}; }

/// `view` broadcast to `spread`, then reshaped to `shape`, if it can be walked forwards so.
std::optional<StridedView> walk(StridedView view, const Shape& spread, const Shape& shape, bool dense_rows) {
  for (size_t axis = 0; axis < view.shape.size(); ++axis) view.strides[axis] *= view.shape[axis] > 1;
  view.strides.insert(view.strides.begin(), spread.size() - view.shape.size(), 0);
  view.shape = spread;
  std::optional<StridedView> result = reshaped(view, shape);
  if (!result || std::ranges::min(result->strides) < 0) return std::nullopt;
  return !dense_rows || shape.back() == 1 || result->strides.back() == 1 ? result : std::nullopt;
}

/// The matrices that a product takes from an input, stacked along `batch`.
std::optional<StridedView> factor(const Graph& graph, const Node& product, size_t slot, const Shape& batch) {
  const auto& op = *product.as<ops::MatMul>();
  for (StridedView view : {trace_view(graph, product.inputs[slot]), dense_view(graph, product.inputs[slot])}) {
    if (slot == 0 ? op.transpose_a : op.transpose_b) {
      std::swap(view.shape.end()[-2], view.shape.back());
      std::swap(view.strides.end()[-2], view.strides.back());
    }
    const int64_t rows = view.shape.end()[-2], columns = view.shape.back();
    const Shape spread = with_matrix(batch_of(*product.outputs[0].fact.fixed_shape()), rows, columns);
    if (auto found = walk(view, spread, with_matrix(batch, rows, columns), slot == 0)) return found;
  }
  return std::nullopt;
}

/// scale * product + mask
struct Scores {
  const Node* product = nullptr;
  float scale = 1;
  std::optional<StridedView> mask;
};

std::optional<Scores> scaled_product(const Graph& graph, Outlet outlet) {
  const Node* node = sole_producer(graph, outlet);
  if (!node) return std::nullopt;
  if (node->as<ops::MatMul>()) return Scores{node};
  const auto* op = node->as<ops::Binary>();
  if (!op || (op->fn != BinaryFn::Mul && op->fn != BinaryFn::Div)) return std::nullopt;
  for (size_t slot = op->fn == BinaryFn::Mul ? 0 : 1; slot < 2; ++slot) {
    const Tensor& constant = graph.fact(node->inputs[slot]).value;
    const Node* product = sole_producer(graph, node->inputs[1 - slot]);
    if (constant.size() != 1 || !product || !product->as<ops::MatMul>()) continue;
    const auto scale = float(op->fn == BinaryFn::Mul ? constant.doubles()[0] : 1 / constant.doubles()[0]);
    if (std::isnormal(scale)) return Scores{product, scale};
  }
  return std::nullopt;
}

std::optional<Scores> find_scores(const Graph& graph, Outlet outlet, const Shape& shape) {
  const Node* node = sole_producer(graph, outlet);
  const auto* sum = node ? node->as<ops::Binary>() : nullptr;
  if (!sum || sum->fn != BinaryFn::Add) return scaled_product(graph, outlet);
  for (size_t slot = 0; slot < 2; ++slot) {
    std::optional<Scores> scores = scaled_product(graph, node->inputs[slot]);
    if (!scores) continue;
    scores->mask = walk(dense_view(graph, node->inputs[1 - slot]), *node->outputs[0].fact.fixed_shape(), shape, true);
    if (scores->mask) return scores;
  }
  return std::nullopt;
}

/// Where the elements of `outlet` end up: in the transpose that alone reads it, if that keeps the rows whole.
StridedView destination(const Graph& graph, Outlet outlet) {
  const Shape shape = shape_of(graph, outlet);
  for (Outlet at = outlet; graph.uses(at) == 1 && !graph.output(at).readers.empty();) {
    at = {graph.output(at).readers[0], 0};
    const Node& reader = graph.node(at);
    if (is_settled_view(graph, reader)) continue;
    const std::optional<Ints> order = reader.as<ops::Transpose>() ? graph.fact(reader.inputs[1]).ints() : std::nullopt;
    if (!order) break;
    const Ints strides = strides_of(shape_of(graph, at));
    StridedView view{at, shape_of(graph, reader.inputs[0]), strides};
    for (size_t axis = 0; axis < strides.size(); ++axis)
      view.strides[resolve_axis((*order)[axis], strides.size())] = strides[axis];
    if (std::optional<StridedView> found = walk(view, view.shape, shape, true)) return *found;
    break;
  }
  return {outlet, shape, strides_of(shape)};
}

kernels::MatrixStack stack_of(const StridedView& view) {
  return {batch_of(view.strides), size_t(view.strides.end()[-2]), size_t(view.strides.back())};
}

// softmax(scale * q k + mask) v, as one op that reads and writes through the transposes of the heads.
std::optional<Patch> fuse_attention(Match& match) {
  const Graph& graph = match.graph;
  const auto* op = match.node.as<ops::MatMul>();
  if (!op || op->transpose_a || !std::ranges::all_of(graph.input_facts(match.id), &Fact::is_fixed)) return std::nullopt;
  const Node* softmax = sole_producer(graph, match.input(0));
  if (!softmax || !softmax->as<ops::Softmax>() || softmax->as<ops::Softmax>()->log) return std::nullopt;

  const Shape result = shape_of(graph, match.output()), batch = batch_of(result);
  const int64_t queries = result.end()[-2], keys = shape_of(graph, match.input(0)).back();
  const Shape scores_shape = with_matrix(batch, queries, keys);
  const std::optional<Scores> scores = find_scores(graph, softmax->inputs[0], scores_shape);
  if (!scores) return match.decline("the softmax is not of a scaled and masked product that nothing else reads");
  const Fact& product = scores->product->outputs[0].fact;
  if (shape_of(graph, softmax->inputs[0]).back() != keys || product.dim(-1) != keys || product.dim(-2) != queries ||
      product.size() != volume(scores_shape)) {
    return match.decline("the scores are reshaped or broadcast between the products");
  }
  const auto query = factor(graph, *scores->product, 0, batch), key = factor(graph, *scores->product, 1, batch);
  const auto value = factor(graph, match.node, 1, batch);
  if (!query || !key || !value) return match.decline("an operand is empty, or cannot be read in place");
  if (graph.fact(key->source).value || graph.fact(value->source).value) {
    return match.decline("constant keys or values are better packed once");
  }

  const StridedView target = destination(graph, match.output());
  kernels::AttentionShape layout{batch,
                                 size_t(queries),
                                 size_t(keys),
                                 size_t(query->shape.back()),
                                 size_t(result.back()),
                                 scores->scale,
                                 stack_of(*query),
                                 stack_of(*key),
                                 stack_of(*value)};
  layout.result = stack_of(target);
  Outlets inputs = {query->source, key->source, value->source};
  Ints offsets = {query->offset, key->offset, value->offset};
  if (scores->mask) {
    layout.mask = stack_of(*scores->mask);
    inputs.push_back(scores->mask->source);
    offsets.push_back(scores->mask->offset);
  }
  Patch patch(graph);
  patch.replace(target.source,
                patch.add(make_op<ops::FusedAttention>(layout, offsets, shape_of(graph, target.source)), inputs));
  return patch;
}

}  // namespace

Pass attention_fusion() { return {"fuse-attention", {{"fuse-attention", fuse_attention}}}; }

}  // namespace tract
