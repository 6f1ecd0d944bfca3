#include "tf/graph/control/overwrites.h"

#include <algorithm>

#include "proto/graph.pb.h"

namespace tract::tf {
namespace {

constexpr std::string_view kCopyFirst = "update a copy, as `inplace_update` does";

bool has_op_among(const FileNode& node, std::initializer_list<std::string_view> ops) {
  return std::ranges::count(ops, node.op) > 0;
}

// The input whose memory TensorFlow may give as that output.
std::optional<TensorId> viewed_input(const FileNode& node, uint32_t port) {
  const bool passes_each = node.is_inlined_call || has_op_among(node, {"IdentityN", "While", "StatelessWhile"});
  const bool views_first =
      writes_in_place(node) ||
      has_op_among(node, {"Identity", "StopGradient", "PreventGradient", "EnsureShape", "CheckNumerics",
                          "PlaceholderWithDefault", "Reshape", "ExpandDims", "Squeeze", "Bitcast", "Slice",
                          "StridedSlice", "SplitV", "Unpack", "Enter", "Switch", "Merge", "Exit"});
  const size_t slot = passes_each ? port : node.op == "Split" ? 1 : views_first ? 0 : SIZE_MAX;
  return slot < node.inputs.size() ? std::optional(node.inputs[slot]) : std::nullopt;
}

// The tensor, and those that it may be a view of. The last one owns the memory.
std::vector<TensorId> chain_of_views(const GraphIndex& index, const std::set<TensorId>& fed, TensorId tensor) {
  std::vector<TensorId> chain = {tensor};
  while (!fed.contains(chain.back()) && chain.size() <= index.size()) {
    const std::optional<TensorId> viewed = viewed_input(index[chain.back().node], chain.back().port);
    if (!viewed) break;
    chain.push_back(*viewed);
  }
  return chain;
}

// Those that have run when the node starts, in the same round of its loop.
std::vector<bool> nodes_before(const GraphIndex& index, uint32_t node) {
  std::vector<bool> is_before(index.size());
  for (std::vector<uint32_t> pending = {node}; !pending.empty();) {
    const uint32_t next = pending.back();
    pending.pop_back();
    if (is_before[next] || index[next].op == "NextIteration") continue;
    is_before[next] = true;
    for (const TensorId input : index[next].inputs) pending.push_back(input.node);
    pending.insert(pending.end(), index[next].control_inputs.begin(), index[next].control_inputs.end());
  }
  return is_before;
}

bool is_kept_for_later(const GraphIndex::Entry& node) {
  const auto is_invariant = [](const pb::AttrEntry& a) { return a.key() == "is_constant" && a.value().b(); };
  return has_op_among(node, {"Const", "ReadVariableOp", "Variable", "VariableV2"}) ||
         (node.op == "Enter" && std::ranges::any_of(node.def->attr(), is_invariant));
}

// `writer` changes its input in that slot. Gives the node that owns the memory.
uint32_t check_readers(const GraphIndex& index, const std::set<TensorId>& fed, const std::vector<bool>& needed,
                       uint32_t writer, size_t slot) {
  const std::vector<TensorId> chain = chain_of_views(index, fed, index[writer].inputs[slot]);
  std::set<TensorId> changed(chain.begin(), chain.end());
  std::set<uint32_t> on_chain;
  for (const TensorId tensor : chain) {
    on_chain.insert(tensor.node);
    if (!fed.contains(tensor) && index[tensor.node].op != "_Arg" && is_kept_for_later(index[tensor.node]))
      fail("it overwrites '{}', which is kept for later use; {}", index.name_of(tensor), kCopyFirst);
  }
  const std::vector<bool> is_before = nodes_before(index, writer);
  for (const uint32_t id : index.order()) {
    const FileNode& reader = index[id];
    if (!needed[id] || has_op_among(reader, {"Shape", "ShapeN", "Size", "Rank", "ZerosLike", "OnesLike"})) continue;
    for (size_t i = 0; i < reader.inputs.size(); ++i) {
      if (changed.contains(reader.inputs[i]) && (id == writer ? i != slot : !is_before[id])) {
        fail("it overwrites '{}', which '{}' may read afterwards; {}", index.name_of(reader.inputs[i]), reader.name,
             kCopyFirst);
      }
    }
    for (uint32_t port = 0; port < reader.ports_read && id != writer; ++port) {
      const std::optional<TensorId> viewed = viewed_input(reader, port);
      const bool is_other_branch = reader.op == "Switch" && on_chain.contains(id);
      if (viewed && changed.contains(*viewed) && !is_other_branch) changed.insert({id, port});
    }
  }
  return chain.back().node;
}

bool holds_function(const pb::NodeDef& node, const std::string& function) {
  const auto is_it = [&](const pb::NameAttrList& named) { return named.name() == function; };
  return std::ranges::any_of(node.attr(), [&](const pb::AttrEntry& attribute) {
    return is_it(attribute.value().func()) || std::ranges::any_of(attribute.value().list().func(), is_it);
  });
}

// The memory of an argument belongs to the graph that holds the branch or the loop.
void check_holders(const Scope& scope, uint32_t argument) {
  if (scope.open_functions.size() != 1) fail("it overwrites an argument of a nested function; {}", kCopyFirst);
  const GraphIndex& outer = *scope.file.index;
  for (uint32_t id = 0; id < outer.size(); ++id) {
    if (outer[id].is_inlined_call || !holds_function(*outer[id].def, scope.open_functions[0].name)) continue;
    const size_t slot = argument + has_op_among(outer[id], {"If", "StatelessIf", "Case", "StatelessCase"});
    if (slot < outer[id].inputs.size()) check_readers(outer, {}, std::vector(outer.size(), true), id, slot);
  }
}

}  // namespace

bool writes_in_place(const FileNode& node) { return has_op_among(node, {"InplaceUpdate", "InplaceAdd", "InplaceSub"}); }

void check_overwrite(const Subgraph& subgraph, uint32_t node) {
  if (!writes_in_place(subgraph.index[node]) || subgraph.index[node].inputs.empty()) return;
  const uint32_t owner = check_readers(subgraph.index, subgraph.fed, subgraph.needed, node, 0);
  if (owner < subgraph.index.argument_count()) check_holders(subgraph.scope, owner);
}

void check_fetches_are_intact(const Subgraph& subgraph, const std::vector<Fetch>& fetches) {
  for (uint32_t id = 0; id < subgraph.index.size(); ++id) {
    const FileNode& node = subgraph.index[id];
    if (!subgraph.needed[id] || !writes_in_place(node) || node.inputs.empty()) continue;
    const std::vector<TensorId> chain = chain_of_views(subgraph.index, subgraph.fed, node.inputs[0]);
    for (const Fetch& fetch : fetches) {
      if (!fetch.name.empty() && std::ranges::count(chain, fetch.id) > 0)
        fail("'{}' overwrites the output '{}'; {}", subgraph.name_of(id), fetch.name, kCopyFirst);
    }
  }
}

}  // namespace tract::tf
