// Attention, and then its causal and grouped forms.
#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/ops/array/layout.h"
#include "core/ops/array/repeat.h"
#include "core/ops/array/select.h"
#include "core/ops/math/matmul.h"
#include "core/ops/nn/attention.h"
#include "core/ops/nn/normalise.h"
#include "core/passes/idioms/idioms.h"
#include "core/passes/idioms/terms.h"
#include "core/passes/idioms/triangles.h"

namespace tract::idioms {
namespace {

using ops::Attention;
using ops::AttentionMask;
using MaskUse = AttentionMask::Use;

// A softmax ignores a shift. A larger one than this would round its input, and that must stay.
constexpr double kMaxIgnoredShift = 1e-6;

constexpr size_t kMaxMasksRead = 4;

Value before_reshapes(Value y) {
  while (y.has_one_use() && y.is_reshaped()) y = y[0];
  return y;
}

// Whether a reshape lies between `y` and `source`, along a chain of reshapes and ops with one constant.
bool is_reshaped_from(Value y, Value source) {
  while (y != source && !y.is_reshaped()) y = declutter::with_constant(y)->x;
  return y != source;
}

std::optional<double> scalar_value(Value y) { return y.fact().size() == 1 ? y.uniform() : std::nullopt; }

struct MaskStep {
  AttentionMask mask;
  Value operand;
  bool is_inverted = false;
};

/// masked(scale * product)
struct Scores {
  Value product;
  float scale = 1;
  /// The scores as the first mask or the softmax gets them.
  Value unmasked;
  std::vector<MaskStep> steps;
};

std::optional<Scores> read_scaled_product(Value unmasked) {
  Value y = before_reshapes(unmasked);
  double scale = 1;
  if (const auto operands = declutter::with_constant(y); operands && y.has_one_use()) {
    const std::optional<double> factor = scalar_value(operands->constant);
    const bool divides = y.is(ops::BinaryFn::Div) && !operands->is_constant_first;
    if (!factor || !(divides || y.is(ops::BinaryFn::Mul))) return std::nullopt;
    scale = divides ? 1 / *factor : *factor;
    y = before_reshapes(operands->x);
  }
  if (!y.as<ops::MatMul>() || !y.has_one_use() || !std::isnormal(float(scale))) return std::nullopt;
  return Scores{y, float(scale), unmasked};
}

// The ways to read `y` as a mask on one of its operands, whose slot comes first.
std::vector<std::pair<size_t, MaskStep>> mask_readings(Value y) {
  for (size_t use = 0; use < ops::kMaskFunctions.size(); ++use) {
    if (!y.is(ops::kMaskFunctions[use])) continue;
    const AttentionMask mask{MaskUse(use)};
    if (declutter::is_commutative(y)) return {{0, {mask, y[1]}}, {1, {mask, y[0]}}};
    return {{0, {mask, y[1]}}};
  }
  for (size_t slot = 1; y.as<ops::Select>() && y.is_elementwise() && slot < 3; ++slot) {
    if (const std::optional<double> fill = scalar_value(y[3 - slot]); fill && y[3 - slot].fact().rank() <= 2)
      return {{slot, {{MaskUse::Keep, false, float(*fill)}, y[0], slot == 2}}};
  }
  return {};
}

std::optional<Scores> read_scores(Value y, size_t masks_left) {
  if (std::optional<Scores> scores = read_scaled_product(y)) return scores;
  if (masks_left == 0 || !y.has_one_use()) return std::nullopt;
  for (const auto& [slot, step] : mask_readings(y)) {
    std::optional<Scores> scores = read_scores(y[slot], masks_left - 1);
    if (!scores) continue;
    scores->steps.push_back(step);
    return scores;
  }
  return std::nullopt;
}

Value before_shift(Value y) {
  y = before_reshapes(y);
  const auto operands = y.is(ops::BinaryFn::Add) && y.has_one_use() ? declutter::with_constant(y) : std::nullopt;
  const bool shifts = operands && std::abs(scalar_value(operands->constant).value_or(1)) <= kMaxIgnoredShift;
  return shifts ? before_reshapes(operands->x) : y;
}

bool is_own_softmax(Value y) { return y.has_one_use() && y.as<ops::Softmax>() && !y.as<ops::Softmax>()->log; }

// For `weights` that are a softmax with some set to 0, or scaled: the softmax, and that mask.
std::optional<std::pair<Value, MaskStep>> read_masked_weights(Value weights) {
  for (auto [slot, step] : mask_readings(weights)) {
    const bool scales = step.mask.use == MaskUse::Multiply || (step.mask.use == MaskUse::Keep && step.mask.value == 0);
    step.mask.is_on_weights = true;
    if (scales && weights.has_one_use() && is_own_softmax(weights[slot])) return std::pair(weights[slot], step);
  }
  return std::nullopt;
}

Dims leading_dims(const Fact& fact, size_t dropped) { return {fact.shape->begin(), fact.shape->end() - dropped}; }

// One fact stands for both where nothing reshapes the scores, since their dims may be unknown.
bool have_same_rows(const Fact& a, const Fact& b) {
  return &a == &b || same_sizes(leading_dims(a, 1), leading_dims(b, 1));
}

// A factor of a product as [..., rows, columns], where a transposed one is stored as [..., columns, rows].
Outlet as_matrices(Patch& patch, Value x, bool is_transposed) {
  if (!is_transposed) return x;
  Ints order(*x.fact().rank());
  for (size_t axis = 0; axis < order.size(); ++axis) order[axis] = int64_t(axis);
  std::swap(order.end()[-1], order.end()[-2]);
  return ops::transpose(patch, x, order);
}

// Keys or values for the scores `theirs`, laid out for the same scores in the shape `wanted`. The rows of one matrix
// may have been spread over several axes there.
std::optional<Outlet> for_scores(Patch& patch, const Graph& graph, Outlet x, const Fact& theirs, const Fact& wanted) {
  if (have_same_rows(theirs, wanted)) return x;
  const Fact own = patch.fact(x);
  const Dim batch = product(leading_dims(theirs, 2));
  if (!same_sizes(leading_dims(own, 2), leading_dims(theirs, 2))) return std::nullopt;
  Dims shape = leading_dims(wanted, 2);
  for (size_t axis = shape.size(); !same_size(product(shape), batch); shape[--axis] = 1) {
    if (axis == 0) return std::nullopt;
  }
  shape.insert(shape.end(), {own.dim(-2), own.dim(-1)});
  return declutter::reshaped(patch, graph, x, shape);
}

std::optional<Outlet> queries_for_scores(Patch& patch, const Graph& graph, Outlet x, const Fact& theirs,
                                         const Fact& wanted) {
  if (have_same_rows(theirs, wanted)) return x;
  Dims shape = leading_dims(wanted, 1);
  shape.push_back(patch.fact(x).dim(-1));
  return same_size(product(shape), patch.fact(x).size()) ? declutter::reshaped(patch, graph, x, shape) : std::nullopt;
}

// softmax(masked(scale * q k)) v, where reshapes may merge or split the leading axes around the masks
Result recognise_attention(Match& match) {
  const auto* second = match.node.as<ops::MatMul>();
  if (!second || second->transpose_a || match.fact(match.output()).type != Type::F32) return std::nullopt;
  const Value y(match), weights = before_reshapes(y[0]);
  const auto masks_weights = read_masked_weights(weights);
  const Value softmax = masks_weights ? masks_weights->first : weights;
  if (!is_own_softmax(softmax)) return std::nullopt;

  const Value masked = before_shift(softmax[0]);
  std::optional<Scores> scores = read_scores(masked, kMaxMasksRead);
  if (!scores) return match.decline("the softmax is not of a scaled and masked product that nothing else reads");
  const Value product = scores->product;
  if (product[1].fact().value || y[1].fact().value)
    return match.decline("constant keys or values are better packed once");
  if (masks_weights) scores->steps.push_back(masks_weights->second);

  const bool reshapes_before = is_reshaped_from(scores->unmasked, product);
  const bool reshapes_after = is_reshaped_from(softmax[0], masked) || y[0] != weights;
  const Fact& before = (reshapes_before ? scores->unmasked : product).fact();
  const Fact& after = (!reshapes_after ? y[0] : masks_weights ? weights : masked).fact();
  const auto are_matrices = [](const Fact* fact) { return fact->rank() >= 2; };
  const auto has_rank = [](const MaskStep& step) { return step.operand.fact().rank().has_value(); };
  const std::array all = {&before, &after, &product[0].fact(), &product[1].fact(), &y[0].fact(), &y[1].fact()};
  if (!std::ranges::all_of(all, are_matrices) || !std::ranges::all_of(scores->steps, has_rank))
    return match.decline("a rank is not known");
  const auto has_rows_of = [](Value a, Value b) { return a == b || same_size(a.fact().dim(-1), b.fact().dim(-1)); };
  if ((reshapes_before && !has_rows_of(scores->unmasked, product)) || !has_rows_of(weights, softmax) ||
      (reshapes_after && !(has_rows_of(softmax, masked) && has_rows_of(y[0], weights))) ||
      (masks_weights && !declutter::have_same_shape(softmax.fact(), masked.fact()))) {
    return match.decline("the rows of the scores may change between the products");
  }

  Patch patch(match.graph);
  const auto& first = *product.as<ops::MatMul>();
  const Outlet queries = as_matrices(patch, product[0], first.transpose_a);
  const std::array operands = {
      queries_for_scores(patch, match.graph, queries, product.fact(), before),
      for_scores(patch, match.graph, as_matrices(patch, product[1], !first.transpose_b), product.fact(), before),
      for_scores(patch, match.graph, as_matrices(patch, y[1], second->transpose_b), y[0].fact(), after)};
  Outlets inputs;
  for (const std::optional<Outlet>& operand : operands) {
    if (!operand) return match.decline("an operand cannot be laid out like the masked scores");
    inputs.push_back(*operand);
  }
  std::vector<AttentionMask> masks;
  for (const auto& [mask, operand, is_inverted] : scores->steps) {
    const Outlet kept = is_inverted ? ops::unary(patch, ops::UnaryFn::LogicalNot, operand) : Outlet(operand);
    inputs.push_back(mask.use == MaskUse::Keep ? ops::cast(patch, kept, Type::F32) : kept);
    masks.push_back(mask);
  }
  const Outlet result = patch.add(make_op<Attention>(scores->scale, std::move(masks)), std::move(inputs));
  const bool keeps_rows = have_same_rows(y[0].fact(), after);
  return keeps_rows ? match.replace(patch, result) : declutter::replace_reshaped(match, patch, result);
}

// A mask that fits in this shape cannot change the shape of the result.
Fact unmasked_scores(Value attention) {
  Dims shape = leading_dims(attention[0].fact(), 1);
  shape.push_back(attention[1].fact().dim(-2));
  return {Type::F32, std::move(shape)};
}

// A mask that is neutral up to the diagonal and constant past it needs no tensor.
Result recognise_causal_mask(Match& match) {
  const auto* op = match.node.as<Attention>();
  if (!op || !match.fact(match.output()).shape) return std::nullopt;
  const Value y(match);
  const Dim queries = y[0].fact().dim(-2), keys = y[1].fact().dim(-2);
  const bool has_all_keys = same_size(keys, y[2].fact().dim(-2)) || keys.is_at_least(2);
  if (!same_size(queries, y.fact().dim(-2)) || !has_all_keys) return std::nullopt;
  for (size_t i = 0, slot = Attention::kFirstMask; i < op->masks.size(); slot += !op->masks[i++].is_causal) {
    const AttentionMask& mask = op->masks[i];
    if (mask.is_causal || !declutter::fits_in(y[slot].fact(), unmasked_scores(y))) continue;
    const Tensor pair = triangle_values(y[slot], queries, keys);
    if (!pair) continue;
    const float visible = pair.values<float>()[0], hidden = pair.values<float>()[1];
    if (visible != mask.neutral_value() || (mask.use == MaskUse::Keep && hidden != 0)) continue;
    std::vector<AttentionMask> masks = op->masks;
    masks[i].is_causal = true;
    if (mask.use != MaskUse::Keep) masks[i].value = hidden;
    Outlets inputs = match.node.inputs;
    inputs.erase(inputs.begin() + ptrdiff_t(slot));
    Patch patch(match.graph);
    return match.replace(patch, patch.add(make_op<Attention>(op->scale, std::move(masks), op->groups), inputs));
  }
  return std::nullopt;
}

// keep(a and b) = keep(a), keep(b), which stay small where their conjunction has all the scores' axes; keep(true) goes
Result simplify_kept_masks(Match& match) {
  const auto* op = match.node.as<Attention>();
  if (!op || !match.fact(match.output()).shape) return std::nullopt;
  const Value y(match);
  for (size_t i = 0, slot = Attention::kFirstMask; i < op->masks.size(); slot += !op->masks[i++].is_causal) {
    if (op->masks[i].is_causal || op->masks[i].use != MaskUse::Keep) continue;
    const Value mask = y[slot];
    const bool is_idle =
        mask.as<ops::Fill>() && mask[1].uniform() == 1 && declutter::fits_in(mask.fact(), unmasked_scores(y));
    const bool splits =
        mask.as<ops::Cast>() && mask[0].is(ops::BinaryFn::LogicalAnd) && op->masks.size() < Attention::kMaxMasks;
    if (!is_idle && !splits) continue;
    Patch patch(match.graph);
    std::vector<AttentionMask> masks = op->masks;
    Outlets inputs = match.node.inputs;
    masks.erase(masks.begin() + ptrdiff_t(i));
    inputs.erase(inputs.begin() + ptrdiff_t(slot));
    for (size_t part = 0; splits && part < 2; ++part) {
      masks.insert(masks.begin() + ptrdiff_t(i), op->masks[i]);
      inputs.insert(inputs.begin() + ptrdiff_t(slot), ops::cast(patch, mask[0][part], Type::F32));
    }
    return match.replace(patch, patch.add(make_op<Attention>(op->scale, std::move(masks), op->groups), inputs));
  }
  return std::nullopt;
}

struct Repeated {
  Outlet once;
  int64_t times;
};

// For a `y` that holds each slice along `axis` several times in a row: the tensor that holds each once.
std::optional<Repeated> before_repeat(Patch& patch, Value y, int axis, int depth) {
  if (depth == 0 || y.node().inputs.empty() || !y.fact().has_known_dims() || !y[0].fact().has_known_dims())
    return std::nullopt;
  Dims shape = *y.fact().shape;
  const Dims& source = *y[0].fact().shape;
  if (y.as<ops::Tile>() || y.as<ops::BroadcastTo>()) {
    const std::optional<int64_t> times = std::exchange(shape[axis], 1).integer();
    return times > 1 && same_sizes(shape, source) ? std::optional(Repeated{y[0], *times}) : std::nullopt;
  }
  if (const std::optional<Ints> order = declutter::transpose_order(y)) {
    std::optional<Repeated> found = before_repeat(patch, y[0], int((*order)[axis]), depth - 1);
    if (found) found->once = ops::transpose(patch, found->once, *order);
    return found;
  }
  const auto after = [](const Dims& dims, int at) { return product(std::span(dims).subspan(at + 1)); };
  for (int from = 0; y.is_reshaped() && from < std::ssize(source); ++from) {
    if (source[from] == 1 || !same_size(after(source, from), after(shape, axis))) continue;
    const std::optional<Repeated> found = before_repeat(patch, y[0], from, depth - 1);
    if (!found || shape[axis] % found->times != 0) break;
    shape[axis] = shape[axis] / found->times;
    const std::optional<Outlet> once = declutter::reshaped(patch, y.graph(), found->once, shape);
    return once ? std::optional(Repeated{*once, found->times}) : std::nullopt;
  }
  return std::nullopt;
}

// attention(q, repeat(k), repeat(v)) = grouped_attention(q, k, v)
Result recognise_groups(Match& match) {
  constexpr int kMaxDepth = 5;
  const auto* op = match.node.as<Attention>();
  if (!op) return std::nullopt;
  const Value y(match);
  Patch patch(match.graph);
  Outlets inputs = match.node.inputs;
  std::optional<int64_t> times;
  for (const size_t slot : {1, 2}) {
    if (!same_size(y[slot].fact().dim(-3), y[0].fact().dim(-3)) || op->groups != 1) return std::nullopt;
    const std::optional<Repeated> found = before_repeat(patch, y[slot], *y[slot].fact().rank() - 3, kMaxDepth);
    if (!found || found->times != times.value_or(found->times)) return std::nullopt;
    inputs[slot] = found->once;
    times = found->times;
  }
  return match.replace(patch, patch.add(make_op<Attention>(op->scale, op->masks, *times), std::move(inputs)));
}

}  // namespace

std::vector<Rewrite> attention_idioms() {
  return {{"recognise_attention", recognise_attention},
          {"simplify_kept_masks", simplify_kept_masks},
          {"recognise_causal_mask", recognise_causal_mask},
          {"recognise_groups", recognise_groups}};
}

}  // namespace tract::idioms
