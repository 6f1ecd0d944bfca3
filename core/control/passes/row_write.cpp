#include "core/control/passes/row_write.h"

#include <algorithm>

#include "core/ops/array/dynamic_slice.h"
#include "core/ops/array/join.h"
#include "core/ops/array/slice.h"
#include "core/ops/math/binary.h"

namespace tract::ops {
namespace {

bool is_filled_with(const Fact& fact, int64_t value) {
  const std::optional<Ints> values = fact.ints();
  return values && std::ranges::count(*values, value) == std::ssize(*values);
}

// The scalar x, if `vector` is [x, rest, rest...].
std::optional<Outlet> first_element(const Graph& graph, Outlet vector, int64_t rest) {
  const Node& join = graph.node(vector);
  if (join.as<Concat>()) {
    const auto is_rest = [&](Outlet part) { return is_filled_with(graph.fact(part), rest); };
    if (!std::all_of(join.inputs.begin() + 1, join.inputs.end() - 1, is_rest)) return std::nullopt;
    vector = join.inputs[0];
  }
  while (graph.node(vector).op->is_view()) vector = graph.node(vector).inputs[0];
  return graph.fact(vector).rank() == 0 ? std::optional(vector) : std::nullopt;
}

bool is_successor(const Graph& graph, Outlet next, Outlet index) {
  const Node& sum = graph.node(next);
  return sum.as<Binary>() && sum.as<Binary>()->fn == BinaryFn::Add && sum.inputs[0] == index &&
         graph.fact(sum.inputs[1]).integer() == 1;
}

// concat(x[:i], row, x[i + 1:])
std::optional<RowWrite> find_splice(const Graph& graph, Outlet before, const Node& join) {
  if (!join.as<Concat>() || join.inputs.size() != 4 || graph.fact(join.inputs[3]).integer() != 0) return std::nullopt;
  const auto is_part = [&](Outlet part) {
    return graph.node(part).as<Slice>() && graph.node(part).inputs[0] == before && graph.uses(part) == 1;
  };
  if (graph.uses(before) != 2 || !is_part(join.inputs[0]) || !is_part(join.inputs[2])) return std::nullopt;
  const Outlets &head = graph.node(join.inputs[0]).inputs, &tail = graph.node(join.inputs[2]).inputs;
  const std::optional<Outlet> index = first_element(graph, head[2], -1), next = first_element(graph, tail[1], 0);
  if (!index || !next || !is_successor(graph, *next, *index) || !is_filled_with(graph.fact(head[1]), 0) ||
      !is_filled_with(graph.fact(tail[2]), -1)) {
    return std::nullopt;
  }
  return RowWrite{*index, join.inputs[1]};
}

}  // namespace

std::optional<RowWrite> find_row_write(const Graph& graph, Outlet before, Outlet after) {
  const Node& node = graph.node(after);
  std::optional<RowWrite> write = find_splice(graph, before, node);
  if (node.as<DynamicUpdateSlice>() && node.inputs[0] == before && graph.uses(before) == 1) {
    if (const std::optional<Outlet> index = first_element(graph, node.inputs[2], 0)) write = {*index, node.inputs[1]};
  }
  return write && graph.uses(after) == 1 && graph.fact(write->row).dim(0) == 1 ? write : std::nullopt;
}

}  // namespace tract::ops
