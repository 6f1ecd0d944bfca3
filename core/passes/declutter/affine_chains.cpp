// Scales and offsets by constants, per channel: what is left of batch norm once its statistics are folded.
#include "core/passes/declutter/affine_chains.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/ops/conv.h"
#include "core/ops/matmul.h"
#include "core/ops/normalise.h"
#include "core/passes/declutter/rewrites.h"

namespace tract::declutter {
namespace {

using enum ops::BinaryFn;
using enum ops::UnaryFn;

// What comes before has been merged already, so longer chains do not arise.
constexpr size_t kMaxSteps = 4;
// Offsets further apart than this do not survive being added: (1 - x) + 1e-7, or (x + 2^23) - 2^23.
constexpr double kMaxOffsetRatio = 64;
Channels combined(const Channels& a, const Channels& b, double (*fn)(double, double)) {
  Channels result(std::max(a.size(), b.size()));
  for (size_t i = 0; i < result.size(); ++i) result[i] = fn(a[a.size() > 1 ? i : 0], b[b.size() > 1 ? i : 0]);
  return result;
}
Channels times(const Channels& a, const Channels& b) {
  return combined(a, b, [](double x, double y) { return x * y; });
}
Channels plus(const Channels& a, const Channels& b) {
  return combined(a, b, [](double x, double y) { return x + y; });
}
bool are_all(const Channels& values, double wanted) { return std::ranges::count(values, wanted) == std::ssize(values); }
bool are_finite(const Channels& values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(float(value)); });
}

// outer(inner(x)), unless floats would not give nearly the same. A product's output is rounded already, so its
// per-channel offsets can always be added.
std::optional<Affine> composed(const Affine& inner, const Affine& outer) {
  const Channels carried = times(inner.offset, outer.scale);
  const Affine whole{inner.x, times(inner.scale, outer.scale), plus(carried, outer.offset)};
  if (largest(inner.scale) > kMaxScale || largest(outer.scale) > kMaxScale || !are_finite(whole.offset)) {
    return std::nullopt;
  }
  const Channels underflows = combined(inner.scale, outer.scale, [](double a, double b) {
    return double(std::isnormal(float(a)) && std::isnormal(float(b)) && !std::isnormal(float(a * b)));
  });
  if (largest(underflows) > 0) return std::nullopt;
  if (are_all(outer.offset, 0) || (is_product(inner.x) && whole.offset.size() > 1)) return whole;
  const bool survives = largest(carried) <= kMaxOffsetRatio * std::min(largest(outer.offset), largest(whole.offset));
  return survives ? std::optional(whole) : std::nullopt;
}

Outlet channel_constant(Builder& b, Type type, const Channels& values, bool is_vector) {
  return b.constant(Tensor::of(is_vector ? Shape{std::ssize(values)} : Shape{}, values).cast(type));
}

Outlet write_affine(Builder& b, const Affine& affine) {
  Outlet y = affine.x;
  const auto apply = [&](ops::BinaryFn fn, const Channels& values) {
    y = ops::binary(b, fn, y, channel_constant(b, *affine.x.fact().type, values, values.size() > 1));
  };
  if (!are_all(affine.scale, 1)) apply(Mul, affine.scale);
  if (!are_all(affine.offset, 0)) apply(Add, affine.offset);
  return y;
}

bool is_mul_then_add(Value y, size_t steps) {
  return steps == 1 ? y.is(Mul) || y.is(Add) : steps == 2 && y.is(Add) && y[0].is(Mul);
}

// What a step that has the form of an affine one works on.
std::optional<Value> affine_operand(Value y) {
  if (!(y.is(Neg) || y.is(Add) || y.is(Sub) || y.is(Mul) || y.is(Div)) || !y.is_precise()) return std::nullopt;
  if (y.is(Neg)) return y[0];
  const std::optional<WithConstant> operands = with_constant(y);
  const bool is_affine = operands && operands->constant.fact().size() != 0 && is_per_channel(operands->constant.fact());
  return is_affine ? std::optional(operands->x) : std::nullopt;
}

// A chain of scales and offsets is x * scale + offset. It is written so where that is shorter, and after a
// product, whose weights can then take the scale.
Result merge_chain(Match& match, bool after_product) {
  const Value y(match);
  // A first look, which reads no constant.
  size_t length = 0;
  Value start = y;
  for (; length < kMaxSteps && (length == 0 || start.is_private()) && affine_operand(start); ++length)
    start = *affine_operand(start);
  if (length == 0 || is_mul_then_add(y, length)) return std::nullopt;
  if (after_product != (is_product(start) && start.is_private())) return std::nullopt;

  std::vector<Affine> steps;
  for (std::optional<Affine> step = affine_step(y); step && steps.size() < kMaxSteps;) {
    const Value x = steps.emplace_back(std::move(*step)).x;
    step = x.is_private() ? affine_step(x) : std::nullopt;
  }
  for (; !steps.empty(); steps.pop_back()) {
    const bool follows_product = is_product(steps.back().x) && steps.back().x.is_private();
    if (is_mul_then_add(y, steps.size()) || (steps.size() == 1 && !follows_product)) break;
    if (is_read_exactly(y)) return match.decline("what reads it is sensitive to rounding");
    std::optional<Affine> whole = steps.back();
    for (size_t i = steps.size() - 1; whole && i-- > 0;) whole = composed(*whole, steps[i]);
    if (!whole || !are_finite(whole->scale)) {
      match.decline("a constant would be lost to rounding");
      continue;
    }
    const size_t needed = size_t(!are_all(whole->scale, 1)) + size_t(!are_all(whole->offset, 0));
    if (needed >= steps.size() && !follows_product) continue;
    Patch patch(match.graph);
    return match.replace(patch, write_affine(patch, *whole));
  }
  return std::nullopt;
}

Result merge_affine_chain(Match& match) { return merge_chain(match, false); }
Result merge_affine_chain_after_product(Match& match) { return merge_chain(match, true); }

// layer_norm(x, s, b) * t + c = layer_norm(x, s * t, b * t + c)
Result merge_affine_into_layer_norm(Match& match) {
  const Value y(match);
  const std::optional<WithConstant> operands = with_constant(y);
  if (!operands || !operands->x.as<ops::LayerNorm>() || !operands->x.is_private()) return std::nullopt;
  const Value norm = operands->x;
  const std::optional<Affine> step = affine_step(y);
  const Tensor &scale = norm[1].fact().value, &offset = norm[2].fact().value;
  if (!step || !scale || !offset || scale.size() == 0) return match.decline("it is not a constant per channel");
  const std::optional<Affine> whole = composed({norm[0], scale.doubles(), offset.doubles()}, *step);
  if (!whole) return match.decline("a constant would be lost to rounding");
  Patch patch(match.graph);
  return match.replace(patch,
                       patch.add(norm.node().op, {norm[0], channel_constant(patch, scale.type(), whole->scale, true),
                                                  channel_constant(patch, scale.type(), whole->offset, true)}));
}

}  // namespace

double largest(const Channels& values) {
  return std::abs(std::ranges::max(values, {}, [](double value) { return std::abs(value); }));
}

std::optional<Affine> affine_step(Value y) {
  if (!affine_operand(y)) return std::nullopt;
  if (y.is(Neg)) return Affine{y[0], {-1}};
  const auto [x, constant, is_first] = *with_constant(y);
  const Channels values = constant.fact().value.doubles();
  if (!are_finite(values) || (y.is(Div) && (is_first || std::ranges::count(values, 0.) > 0))) return std::nullopt;
  if (y.is(Add)) return Affine{x, {1}, values};
  if (y.is(Sub)) return is_first ? Affine{x, {-1}, values} : Affine{x, {1}, times(values, {-1})};
  return Affine{x, y.is(Mul) ? values : combined({1}, values, [](double a, double b) { return a / b; })};
}

bool is_product(Value y) { return y.as<ops::Conv>() || y.as<ops::ConvTranspose>() || y.as<ops::MatMul>(); }

bool is_read_exactly(Value y) {
  const auto jumps = [](Value next) {
    const auto* binary = next.as<ops::Binary>();
    if (binary) return binary->fn >= Equal || (binary->fn >= FloorDiv && binary->fn <= TruncateMod);
    if (next.as<ops::Cast>()) return !is_float(next.as<ops::Cast>()->to);
    return std::ranges::any_of(std::array{Floor, Ceil, Round, Sign, Sqrt, Rsqrt, Log, Reciprocal},
                               [&](ops::UnaryFn fn) { return next.is(fn); });
  };
  return leads_to(y, jumps, [](Value next) { return next.is_reshaped() || with_constant(next).has_value(); });
}

Rewrite affine_chain_after_product() { return {"merge_affine_chain", merge_affine_chain_after_product}; }

std::vector<Rewrite> affine_chains() {
  return {{"merge_affine_into_layer_norm", merge_affine_into_layer_norm}, {"merge_affine_chain", merge_affine_chain}};
}

}  // namespace tract::declutter
