#include <algorithm>

#include "core/cpu/ops/choose_kernel.h"
#include "core/graph/infer.h"
#include "core/kernels/tuning.h"
#include "core/ops/array/layout.h"
#include "core/ops/array/view.h"
#include "core/ops/math/einsum.h"
#include "core/ops/math/matmul.h"
#include "core/ops/nn/conv.h"
#include "core/passes/plan_options.h"

namespace tract {
namespace {

// A result may outgrow its inputs by this much: a Fill or a Tile is smaller as a node than as a constant.
constexpr int64_t kMaxGrowth = 4096;
// But weights are worth more as a constant, which can be packed once.
constexpr int64_t kMaxWeightsGrowth = 1 << 24;

bool has_value(const Output& output) { return bool(output.fact.value); }

bool is_read_as_weights(const Match& match) {
  return std::ranges::any_of(match.node.outputs[0].readers, [&](NodeId id) {
    const Node& reader = match.graph.node(id);
    const bool is_product = reader.as<ops::Conv>() || reader.as<ops::ConvTranspose>() || reader.as<ops::MatMul>();
    return is_product && reader.inputs[1] == match.output();
  });
}

// A product reads its weights transposed at no cost, while a folded copy of a tied embedding would double it.
bool is_transposed_by_products(const Graph& graph, Outlet matrix) {
  const Node& node = graph.node(matrix);
  const bool is_large = graph.fact(matrix).rank() == 2 && graph.fact(matrix).size().is_at_least(kMaxGrowth);
  if (!node.as<ops::Transpose>() || !is_large || graph.fact(node.inputs[1]).ints() != Ints{1, 0}) return false;
  for (Outlets pending = {matrix}; !pending.empty();) {
    const Outlet at = pending.back();
    pending.pop_back();
    if (graph.output(at).fetches > 0) return false;
    for (const NodeId id : graph.output(at).readers) {
      const Node& reader = graph.node(id);
      const bool keeps_it = (reader.as<ops::Identity>() || reader.as<ops::Reshape>()) &&
                            reader.outputs[0].fact.shape == graph.fact(matrix).shape;
      if (keeps_it) pending.push_back({id, 0});
      if (!keeps_it && !((reader.as<ops::MatMul>() || reader.as<ops::Einsum>()) && reader.inputs[0] != at))
        return false;
    }
  }
  return true;
}

Tensors evaluate_quickly(const Op& op, const Tensors& in) {
  const auto is_large = [](const Tensor& value) { return value.size() >= kernels::tuning::kMinElementsToFoldByKernel; };
  if (op.is_view() || std::ranges::none_of(in, is_large)) return evaluate(op, in);
  const Facts results = infer(op, in);
  if (!std::ranges::all_of(results, &Fact::is_fixed)) return evaluate(op, in);
  Facts operands;
  for (const Tensor& value : in) operands.push_back(Fact::constant(value));
  const PlanOptions options;
  const std::unique_ptr<Kernel> kernel = choose_kernel(op, {operands, results, *options.weights, options});
  if (!kernel) return evaluate(op, in);
  Tensors out;
  for (const Fact& result : results) out.emplace_back(*result.type, *result.fixed_shape());
  Session session;
  Tensor scratch(Type::U8, {int64_t(kernel->scratch_bytes(1))});
  kernel->run({in, out, scratch.mutable_data(), kernel->make_state(session).get(), session});
  return out;
}

// op(constants) = constant
std::optional<Patch> fold(Match& match) {
  const Node& node = match.node;
  if (node.inputs.empty() || node.outputs.empty() || node.op->purity() != Purity::Pure) return std::nullopt;
  const auto is_constant = [&](Outlet input) { return bool(match.fact(input).value); };
  const auto is_handle = [](const Output& output) { return output.fact.type == Type::Variant; };
  const bool is_known = std::ranges::all_of(node.outputs, has_value);
  if (!is_known && !(node.op->has_eval() && std::ranges::all_of(node.inputs, is_constant))) return std::nullopt;
  if (std::ranges::any_of(node.outputs, is_handle)) return match.decline("a list cannot be written as a constant");

  Tensors values;
  if (is_known) {
    for (const Output& output : node.outputs) values.push_back(output.fact.value);
  } else {
    if (is_transposed_by_products(match.graph, match.output())) return match.decline("a product can transpose it");
    int64_t room = is_read_as_weights(match) ? kMaxWeightsGrowth : kMaxGrowth;
    for (const Outlet input : node.inputs) room += values.emplace_back(match.fact(input).value).size();
    for (const Output& output : node.outputs) {
      room -= output.fact.size().integer().value_or(0);
      if (room < 0) return match.decline("the result is far larger than what makes it");
    }
    values = evaluate_quickly(*node.op, values);
    if (std::ranges::count(values, Type::Variant, &Tensor::type) > 0) return std::nullopt;
  }
  Patch patch(match.graph);
  for (uint32_t port = 0; port < values.size(); ++port) patch.replace(match.output(port), patch.constant(values[port]));
  return patch;
}

}  // namespace

Rewrite constant_folding() { return {"fold_constants", fold}; }

}  // namespace tract
