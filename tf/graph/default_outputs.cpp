#include "tf/graph/default_outputs.h"

#include <algorithm>

#include "tf/graph/control/contexts.h"

namespace tract::tf {
namespace {

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
}

// Whatever follows such a node is bookkeeping too.
bool is_bookkeeping(const GraphIndex::Entry& node) {
  const bool is_gradient = starts_with_any(node.name, {"gradients/", "gradients_", "gradient_tape/"}) ||
                           node.name.find("/gradients/") != std::string_view::npos;
  return is_gradient || node.op.ends_with("Summary") || node.op.ends_with("SummaryV2") ||
         starts_with_any(node.op, {"Save", "Restore", "MergeV2Checkpoints", "ShardedFile", "Apply", "ResourceApply",
                                   "SparseApply", "ResourceSparseApply", "VarIsInitialized", "IsVariableInitialized"});
}

bool is_parameter(std::string_view op) { return op == "Const" || starts_with_any(op, {"Variable", "VarHandleOp"}); }

bool gives_no_result(std::string_view op) {
  return is_parameter(op) || op == "NoOp" || op == "Assert" ||
         starts_with_any(op, {"Placeholder", "Assign", "InitializeTable", "LookupTableImport", "LookupTableInsert",
                              "LookupTableRemove", "HashTable", "Mutable", "MakeIterator", "Iterator", "Queue", "Print",
                              "ControlTrigger"});
}

// Branches and loops leave unread helper nodes behind, and a tensor list cannot be an output.
bool is_part_of_control_flow(const Contexts& contexts, uint32_t id, std::string_view op) {
  const FlowOp flow = contexts.flow_op(id);
  const bool reads_list = op.find("Gather") != std::string_view::npos || op.find("Concat") != std::string_view::npos ||
                          starts_with_any(op, {"TensorArrayRead", "TensorArraySize", "TensorListGetItem",
                                               "TensorListStack", "TensorListLength"});
  return !contexts.of_node(id).empty() || flow == FlowOp::Switch || flow == FlowOp::Enter ||
         (starts_with_any(op, {"TensorArray", "TensorList", "EmptyTensorList"}) && !reads_list);
}

// TensorFlow gives each variable of a loop such a node, its own counters too.
bool is_loop_variable(const GraphIndex& index, const GraphIndex::Entry& node) {
  if (node.op != "Identity" || node.inputs.empty()) return flow_op_named(node.op) == FlowOp::Exit;
  const GraphIndex::Entry& loop = index[node.inputs[0].node];
  return loop.op.ends_with("While") && node.name.starts_with(std::string(loop.name) + "/Identity");
}

}  // namespace

std::vector<uint32_t> default_output_nodes(const GraphIndex& index) {
  std::vector<bool> bookkeeping(index.size());
  std::vector<uint32_t> results, exits, parameter_reads;
  const std::set<TensorId> no_feeds;
  const Contexts contexts(index, std::vector<bool>(index.size(), true), no_feeds);
  for (const uint32_t id : index.order()) {
    const GraphIndex::Entry& node = index[id];
    bookkeeping[id] = is_bookkeeping(node) ||
                      std::ranges::any_of(node.inputs, [&](TensorId input) { return bookkeeping[input.node]; }) ||
                      std::ranges::any_of(node.control_inputs, [&](uint32_t input) { return bookkeeping[input]; });
    if (node.is_in_function || node.ports_read > 0 || node.is_awaited || bookkeeping[id] || gives_no_result(node.op))
      continue;
    if (is_part_of_control_flow(contexts, id, node.op)) continue;
    const bool reads_parameter = (node.op == "Identity" || node.op == "ReadVariableOp") && !node.inputs.empty() &&
                                 is_parameter(index[node.inputs[0].node].op);
    (reads_parameter ? parameter_reads : is_loop_variable(index, node) ? exits : results).push_back(id);
  }
  if (results.empty()) results = exits.empty() ? parameter_reads : exits;
  std::ranges::sort(results);
  return results;
}

}  // namespace tract::tf
