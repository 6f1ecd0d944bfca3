// Scales and offsets that go into copies of a product's weights. Constant folding computes those copies.
#include <numeric>

#include "core/ops/conv.h"
#include "core/ops/matmul.h"
#include "core/passes/declutter/affine_chains.h"
#include "core/passes/declutter/rewrites.h"

namespace tract::declutter {
namespace {

using enum ops::BinaryFn;

// A larger offset before a product cancels a large mean, which has to happen before the sums are rounded.
constexpr double kMaxInputOffset = 8;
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

// product(x, w) * scale = product(x, w * scale)
Result fold_scale_into_weights(Match& match) {
  const Value y(match);
  if (!y.is(Mul) || !is_product(y[0]) || !y[1].fact().value) return std::nullopt;
  const Value product = y[0];
  const std::optional<Affine> step = affine_step(y);
  const Tensor& weights = product[1].fact().value;
  if (!step || step->x != product) return match.decline("the scale is not a finite f32 or f64 per channel");
  if (!product.is_private()) return match.decline("the product is also used without the scale");
  if (!weights) return match.decline("the weights are not constant");
  if (!product[1].is_private() && weights.size() > kMaxCopiedWeights) return match.decline("the weights are shared");
  if (largest(step->scale) > kMaxScale || is_read_exactly(y)) return match.decline("the result would round otherwise");
  const std::optional<Shape> shape = shape_against_weights(product, weights, std::ssize(step->scale));
  if (!shape) return match.decline("the channels are grouped");
  Patch patch(match.graph);
  Outlets operands = product.node().inputs;
  operands[1] = ops::binary(patch, Mul, operands[1], patch.constant(y[1].fact().value.reshaped(*shape)));
  return match.replace(patch, patch.add(product.node().op, operands));
}

// Along which axis of its weights a product takes its input's channels, if each output sees all of them and no padding.
std::optional<int> whole_input_axis(Value y) {
  if (const auto* product = y.as<ops::MatMul>()) {
    return product->transpose_a || y[1].fact().rank() != 2 ? std::nullopt : std::optional(product->transpose_b ? 1 : 0);
  }
  const auto* conv = y.as<ops::Conv>();
  if (!conv || conv->depthwise || !same_size(y[0].fact().dim(-1), y[1].fact().dim(-2))) return std::nullopt;
  for (int axis = 0; axis < int(conv->window.rank()); ++axis) {
    const auto [before, after] = conv->window.padding(axis, y[0].fact().dim(axis + 1), y[1].fact().dim(axis));
    if (before != 0 || after != 0) return std::nullopt;
  }
  return int(conv->window.rank());
}

// product(x * scale + offset, w) = product(x, w * scale) + sum(w * offset)
Result fold_input_into_weights(Match& match) {
  const Value y(match);
  if (!(y.as<ops::Conv>() || y.as<ops::MatMul>()) || !y[1].fact().value || !y[0].is_private()) return std::nullopt;
  std::optional<Affine> step =
      y[0].is(Add) && y[0][0].is(Mul) && y[0][0].is_private() ? affine_step(y[0]) : std::nullopt;
  const std::optional<Affine> scaling = step ? affine_step(step->x) : std::nullopt;
  if (!scaling || is_product(scaling->x)) return std::nullopt;
  const Tensor& weights = y[1].fact().value;
  const std::optional<int> axis = whole_input_axis(y);
  if (!axis) return match.decline("the offset would miss the padding, or the channels are grouped");
  if (!y[1].is_private() && weights.size() > kMaxCopiedWeights) return match.decline("the weights are shared");
  if (largest(step->offset) > kMaxInputOffset || largest(scaling->scale) > kMaxScale || is_read_exactly(y)) {
    return match.decline("the result would round otherwise");
  }
  Patch patch(match.graph);
  const auto weighted = [&](const Channels& values) {
    Shape shape(weights.rank(), 1);
    shape[*axis] = std::ssize(values);
    return ops::binary(patch, Mul, y[1], patch.constant(Tensor::of(shape, values).cast(weights.type())));
  };
  Ints summed(y.as<ops::Conv>() ? *axis + 1 : 1);
  std::iota(summed.begin(), summed.end(), y.as<ops::Conv>() ? 0 : *axis);
  const Outlet bias = ops::reduce(patch, ops::ReduceFn::Sum, weighted(step->offset), summed, false);
  const Outlet product = patch.add(match.node.op, {scaling->x, weighted(scaling->scale)});
  return match.replace(patch, ops::binary(patch, Add, product, bias));
}

}  // namespace

std::vector<Rewrite> weight_folding() {
  return {{"fold_scale_into_weights", fold_scale_into_weights}, {"fold_input_into_weights", fold_input_into_weights}};
}

}  // namespace tract::declutter
