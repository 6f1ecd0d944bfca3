#include "tf/default_outputs.h"

#include <algorithm>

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
         starts_with_any(op, {"Placeholder", "Assign", "InitializeTable", "LookupTableImport", "HashTable",
                              "MakeIterator", "Iterator", "Queue", "Print", "ControlTrigger"});
}

}  // namespace

std::vector<uint32_t> default_output_nodes(const GraphIndex& index) {
  std::vector<bool> bookkeeping(index.size());
  std::vector<uint32_t> results, parameter_reads;
  for (const uint32_t id : index.order()) {
    const GraphIndex::Entry& node = index[id];
    bookkeeping[id] = is_bookkeeping(node) ||
                      std::ranges::any_of(node.inputs, [&](TensorId input) { return bookkeeping[input.node]; }) ||
                      std::ranges::any_of(node.control_inputs, [&](uint32_t input) { return bookkeeping[input]; });
    if (node.is_in_function || node.ports_read > 0 || node.is_awaited || bookkeeping[id] || gives_no_result(node.op))
      continue;
    const bool reads_parameter = (node.op == "Identity" || node.op == "ReadVariableOp") && !node.inputs.empty() &&
                                 is_parameter(index[node.inputs[0].node].op);
    (reads_parameter ? parameter_reads : results).push_back(id);
  }
  if (results.empty()) results = parameter_reads;
  std::ranges::sort(results);
  return results;
}

}  // namespace tract::tf
