#include <algorithm>

#include "core/graph/infer.h"
#include "core/graph/leaves.h"
#include "core/passes/pass.h"

namespace tract {
namespace {

// A result may outgrow its inputs by this much: a Fill or a Tile is smaller as a node than as a constant.
constexpr int64_t kMaxGrowth = 4096;

bool has_value(const Output& output) { return bool(output.fact.value); }

// op(constants) = constant
std::optional<Patch> fold(Match& match) {
  const Node& node = match.node;
  if (node.inputs.empty() || node.outputs.empty() || node.op->purity() != Purity::Pure) return std::nullopt;
  const auto is_constant = [&](Outlet input) { return bool(match.fact(input).value); };
  if (!std::ranges::all_of(node.inputs, is_constant) && !std::ranges::all_of(node.outputs, has_value))
    return std::nullopt;

  Tensors values;
  if (std::ranges::all_of(node.outputs, has_value)) {
    for (const Output& output : node.outputs) values.push_back(output.fact.value);
  } else {
    if (!node.op->has_eval()) return std::nullopt;
    int64_t room = kMaxGrowth;
    for (const Outlet input : node.inputs) room += values.emplace_back(match.fact(input).value).size();
    for (const Output& output : node.outputs) {
      room -= output.fact.size().integer().value_or(0);
      if (room < 0) return match.decline("the result is far larger than what makes it");
    }
    values = evaluate(*node.op, values);
  }
  const auto is_handle = [](const Tensor& value) { return value.type() == Type::Variant; };
  if (std::ranges::any_of(values, is_handle)) return match.decline("a list cannot be written as a constant");
  Patch patch(match.graph);
  for (uint32_t port = 0; port < values.size(); ++port) patch.replace(match.output(port), patch.constant(values[port]));
  return patch;
}

}  // namespace

Rewrite constant_folding() { return {"fold_constants", fold}; }

}  // namespace tract
