// Scales that go into copies of a product's weights. Constant folding computes those copies.
#include "core/graph/leaves.h"
#include "core/ops/math/matmul.h"
#include "core/ops/nn/conv.h"
#include "core/passes/affine.h"
#include "core/passes/declutter/rewrites.h"

namespace tract::declutter {
namespace {

using enum ops::BinaryFn;

// Shared weights are copied for each scale only up to this many elements.
constexpr int64_t kMaxCopiedWeights = 4096;

// The shape in which a scale per output channel broadcasts against the weights of `product`.
std::optional<Shape> shape_against_weights(Value product, const Tensor& weights, int64_t channels) {
  if (channels == 1) return Shape{};
  const auto* conv = product.as<ops::Conv>();
  const auto* matmul = product.as<ops::MatMul>();
  if (conv && conv->depthwise) return Shape{weights.dim(-2), weights.dim(-1)};
  if (conv || (matmul && !matmul->transpose_b)) return Shape{channels};
  return weights.dim(-2) == channels ? std::optional(Shape{channels, 1}) : std::nullopt;
}

// Each read of a variable is a constant of its own, so a tied embedding shows only by its memory.
bool is_shared(Value weights, bool may_be_tied) {
  const Graph& graph = weights.graph();
  const std::byte* memory = weights.fact().value.unaligned_data();
  for (NodeId id = 0; may_be_tied && id < graph.size(); ++id) {
    const auto* other = graph.node(id).as<Const>();
    if (other && other->value.unaligned_data() == memory && Outlet{id} != Outlet(weights) && graph.uses({id}) > 0)
      return true;
  }
  return !weights.has_one_use();
}

// product(x, w) * scale = product(x, w * scale)
Result fold_scale_into_weights(Match& match) {
  const Value y(match);
  if (!y.is(Mul) || !is_product(y[0]) || !y[1].fact().value) return std::nullopt;
  const Value product = y[0];
  const Tensor& weights = product[1].fact().value;
  if (affine_operand(y) != product) return match.decline("the scale is not an f32 or f64 per channel");
  if (!product.has_one_use()) return match.decline("the product is also used without the scale");
  if (!weights) return match.decline("the weights are not constant");
  if (weights.size() > kMaxCopiedWeights && is_shared(product[1], product.as<ops::MatMul>() != nullptr))
    return match.decline("the weights are shared");
  const std::optional<Affine> step = merge_affine({}, {&y, 1}, product_input(weights));
  if (!step) return match.decline("the scale is extreme, the sums may be exact, or a reader is sensitive to rounding");
  const std::optional<Shape> shape = shape_against_weights(product, weights, std::ssize(step->scale));
  if (!shape) return match.decline("the channels are grouped");
  Patch patch(match.graph);
  Outlets operands = product.node().inputs;
  operands[1] = ops::binary(patch, Mul, operands[1], patch.constant(y[1].fact().value.reshaped(*shape)));
  return match.replace(patch, patch.add(product.node().op, operands));
}

}  // namespace

std::vector<Rewrite> weight_folding() { return {{"fold_scale_into_weights", fold_scale_into_weights}}; }

}  // namespace tract::declutter
