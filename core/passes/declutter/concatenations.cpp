#include <algorithm>

#include "core/ops/array/join.h"
#include "core/ops/nn/pool.h"
#include "core/passes/declutter/rewrites.h"
#include "core/passes/declutter/value.h"

namespace tract::declutter {
namespace {

// Keeps a long chain of concatenations, each merged into the next, linear in time.
constexpr size_t kMaxMergedParts = 64;

std::optional<int> axis_of(Value y) {
  if (!y.as<ops::Concat>() || !y.fact().rank()) return std::nullopt;
  const std::optional<int64_t> axis = y[y.node().inputs.size() - 1].fact().integer();
  return axis ? std::optional(resolve_axis(*axis, *y.fact().rank())) : std::nullopt;
}

// concat(a, concat(b, c)) = concat(a, b, c), along one axis
Result merge_concatenations(Match& match) {
  const Value y(match);
  const std::optional<int> axis = axis_of(y);
  if (!axis) return std::nullopt;
  Outlets parts;
  bool has_merged = false;
  for (size_t slot = 0; slot + 1 < match.node.inputs.size(); ++slot) {
    const Outlets& inner = y[slot].node().inputs;
    if (axis_of(y[slot]) == axis && y[slot].has_one_use() && inner.size() <= kMaxMergedParts) {
      parts.insert(parts.end(), inner.begin(), inner.end() - 1);
      has_merged = true;
    } else {
      parts.push_back(y[slot]);
    }
  }
  if (!has_merged) return std::nullopt;
  parts.push_back(match.node.inputs.back());
  Patch patch(match.graph);
  return match.replace(patch, patch.add(match.node.op, parts));
}

// Whether `fn` would leave it as it is.
bool is_rectified(Value part, ops::UnaryFn fn) {
  const auto* pool = part.as<ops::Pool>();
  const bool rectifies = fn == ops::UnaryFn::Relu || fn == ops::UnaryFn::Relu6;
  return rectifies && (pool && pool->fn == ops::PoolFn::Max ? part[0] : part).is(fn);
}

// concat(f(a), f(b)) = f(concat(a, b))
Result share_activation(Match& match) {
  const Value y(match);
  if (!y.as<ops::Concat>()) return std::nullopt;
  Outlets operands = match.node.inputs;
  const auto first = std::ranges::find_if(operands, [&](Outlet part) { return match.producer<ops::Unary>(part); });
  if (first == operands.end()) return std::nullopt;
  const Value model(match.graph, *first);
  const ops::Unary& f = *model.as<ops::Unary>();
  size_t shared = 0;
  for (size_t slot = 0; slot + 1 < operands.size(); ++slot) {
    const bool is_alike = y[slot].is(f.fn) && y[slot].as<ops::Unary>()->alpha == f.alpha;
    if (is_alike && y[slot].has_one_use() && y[slot][0].fact().type == y.fact().type) {
      operands[slot] = y[slot][0];
      ++shared;
    } else if (!is_rectified(y[slot], f.fn)) {
      return std::nullopt;
    }
  }
  if (shared < 2) return std::nullopt;
  Patch patch(match.graph);
  return match.replace(patch, patch.add(model.node().op, {patch.add(match.node.op, operands)}));
}

}  // namespace

Rewrite concatenation_merging() { return {"merge_concatenations", merge_concatenations}; }

Rewrite activation_sharing() { return {"share_activation", share_activation}; }

}  // namespace tract::declutter
