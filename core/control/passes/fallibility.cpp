#include "core/control/passes/fallibility.h"

#include <algorithm>

#include "core/ops/array/layout.h"
#include "core/ops/array/view.h"
#include "core/ops/copy.h"
#include "core/ops/math/binary.h"
#include "core/ops/math/einsum.h"
#include "core/ops/math/matmul.h"
#include "core/ops/math/reduce.h"
#include "core/ops/math/unary.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/normalise.h"

namespace tract::ops {
namespace {

// The first `skipped` axes from the end do not count.
bool always_align(const Fact& a, const Fact& b, int skipped, bool ones_stretch) {
  for (int axis = -1 - skipped; axis >= -std::min(*a.rank(), *b.rank()); --axis) {
    const bool stretches = ones_stretch && (a.dim(axis).integer() == 1 || b.dim(axis).integer() == 1);
    if (!stretches && !same_size(a.dim(axis), b.dim(axis))) return false;
  }
  return true;
}

bool takes_any_values(const Graph& graph, const Node& node) {
  if (const auto* op = node.as<Binary>())
    return !refuses_some_integers(op->fn) || !is_integer(*graph.fact(node.inputs[1]).type);
  if (node.as<Unary>() || node.as<Cast>() || node.as<MatMul>() || node.as<Einsum>()) return true;
  const bool is_known_op = node.op->is_view() || dynamic_cast<const CopyOp*>(node.op.get()) || node.as<Reduce>() ||
                           node.as<Softmax>() || node.as<LayerNorm>() || node.as<Conv>();
  // The rules have checked the axes and sizes that are constant.
  for (size_t slot = 1; is_known_op && slot < node.inputs.size(); ++slot) {
    const Fact& operand = graph.fact(node.inputs[slot]);
    if (!operand.value && !is_float(*operand.type) && !node.op->moves(slot, node.inputs.size())) return false;
  }
  return is_known_op && (node.op->moves(0, node.inputs.size()) || is_float(*graph.fact(node.inputs[0]).type));
}

}  // namespace

bool shapes_always_fit(const Graph& graph, const Node& node) {
  const auto has_rank = [&](Outlet input) { return graph.fact(input).type && graph.fact(input).shape; };
  if (!std::ranges::all_of(node.inputs, has_rank)) return false;
  if (node.as<Unary>() || node.as<Cast>() || node.as<Identity>() || node.as<Transpose>() || node.as<ExpandDims>())
    return true;
  const Fact &first = graph.fact(node.inputs.front()), &last = graph.fact(node.inputs.back());
  if (const auto* op = node.as<Binary>()) return always_align(first, last, 0, op->operands == Operands::Broadcast);
  if (const auto* op = node.as<MatMul>()) {
    return same_size(first.dim(op->transpose_a ? -2 : -1), last.dim(op->transpose_b ? -1 : -2)) &&
           always_align(first, last, 2, true);
  }
  return std::ranges::all_of(node.inputs, [&](Outlet input) { return graph.fact(input).is_fixed(); });
}

bool cannot_fail(const Graph& graph, const Node& node) {
  return shapes_always_fit(graph, node) && takes_any_values(graph, node);
}

}  // namespace tract::ops
