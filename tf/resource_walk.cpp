#include "tf/resource_walk.h"

#include <algorithm>
#include <charconv>
#include <unordered_map>

#include "core/base/error.h"
#include "core/base/function_ref.h"
#include "core/base/limits.h"
#include "proto/graph.pb.h"
#include "tf/attrs.h"

namespace tract::tf {
namespace {

bool writes_first_input(std::string_view op) {
  return op.starts_with("Assign") || op.starts_with("ResourceScatter") || op.starts_with("InitializeTable") ||
         op.starts_with("LookupTableImport") || op.starts_with("LookupTableInsert");
}

bool passes_first_input(std::string_view op) {
  return op.ends_with("Identity") || op.ends_with("Enter") || op.ends_with("Switch") || op == "Assign" ||
         op == "AssignAdd" || op == "AssignSub";
}

// The main graph or one function, with the resources that its arguments stand for.
struct Body {
  struct Source {
    const pb::NodeDef* node = nullptr;
    /// If there is no such node, the name of an argument.
    std::string_view name;
    size_t port = 0;
  };

  // Inputs are "node", "node:port" or, in a function, "node:output:port".
  Source source_of(std::string_view input) const {
    for (size_t hops = 0;; ++hops) {
      Source source{nullptr, input.substr(0, input.find(':'))};
      if (source.name != input) std::from_chars(&input[input.rfind(':')] + 1, input.data() + input.size(), source.port);
      if (const auto found = nodes.find(source.name); found != nodes.end()) source.node = found->second;
      if (!source.node || !passes_first_input(source.node->op()) || source.node->input().empty() || hops > nodes.size())
        return source;
      input = source.node->input(0);
    }
  }

  // Empty if it is none.
  std::string resource_at(std::string_view input) const {
    const Source source = source_of(input);
    if (source.node) return makes_resource(source.node->op()) ? source.node->name() : "";
    const auto found = arguments.find(source.name);
    return found == arguments.end() ? "" : found->second;
  }

  std::unordered_map<std::string_view, const pb::NodeDef*> nodes;
  std::map<std::string_view, std::string> arguments;
};

class Walk {
 public:
  using Visit = FunctionRef<void(const std::string& resource, const pb::NodeDef& writer, const Body& body)>;

  Walk(const ModelFile& file, Visit visit) : file_(file), visit_(visit) {
    for (const pb::FunctionDef& function : file.graph->library().function())
      functions_[function.signature().name()] = &function;
  }

  void run(const std::vector<bool>& chosen) {
    Body main;
    for (uint32_t i = 0; i < chosen.size(); ++i) {
      if (chosen[i]) main.nodes[(*file_.index)[i].name] = (*file_.index)[i].def;
    }
    for (uint32_t i = 0; i < chosen.size(); ++i) {
      if (chosen[i]) visit_node(*(*file_.index)[i].def, main, 0);
    }
  }

 private:
  void visit_node(const pb::NodeDef& node, const Body& body, int depth) {
    if (writes_first_input(node.op()) && !node.input().empty()) {
      if (const std::string resource = body.resource_at(node.input(0)); !resource.empty()) visit_(resource, node, body);
      return;
    }
    if (functions_.empty() || depth > kMaxNesting) return;
    enter(node.op(), node, body, depth);
    for (const pb::AttrEntry& attr : node.attr()) {
      if (attr.value().has_func()) enter(attr.value().func().name(), node, body, depth);
      for (const auto& function : attr.value().list().func()) enter(function.name(), node, body, depth);
    }
  }

  void enter(const std::string& name, const pb::NodeDef& call, const Body& caller, int depth) {
    const auto found = functions_.find(name);
    if (found == functions_.end()) return;
    const pb::FunctionDef& function = *found->second;
    Body body;
    const int selectors = call.op().ends_with("If") || call.op().ends_with("Case");
    for (int i = 0; i < function.signature().input_arg_size() && i + selectors < call.input_size(); ++i) {
      std::string resource = caller.resource_at(call.input(i + selectors));
      if (!resource.empty()) body.arguments[function.signature().input_arg(i).name()] = std::move(resource);
    }
    if (!seen_.emplace(&function, body.arguments).second) return;
    for (const pb::NodeDef& node : function.node_def()) body.nodes[node.name()] = &node;
    for (const pb::NodeDef& node : function.node_def()) visit_node(node, body, depth + 1);
  }

  const ModelFile& file_;
  Visit visit_;
  std::unordered_map<std::string_view, const pb::FunctionDef*> functions_;
  std::set<std::pair<const pb::FunctionDef*, std::map<std::string_view, std::string>>> seen_;
};

}  // namespace

bool makes_resource(std::string_view op) {
  return op == "Variable" || op == "VariableV2" || op == "VarHandleOp" || op.starts_with("HashTable") ||
         op.starts_with("MutableHashTable");
}

std::map<std::string, SavedAs> saved_variables(const ModelFile& file, const std::vector<bool>& nodes) {
  std::map<std::string, SavedAs> saved;
  std::map<const pb::NodeDef*, Tensor> constants;
  const auto text_at = [&](const Body& body, const pb::NodeDef& restore, int slot, size_t index) -> std::string {
    const pb::NodeDef* node = slot < restore.input_size() ? body.source_of(restore.input(slot)).node : nullptr;
    if (!node || node->op() != "Const") return {};
    Tensor& texts = constants[node];
    if (!texts) texts = Attrs(*node, file.bytes).tensor("value");
    return int64_t(index) < texts.size() ? texts.values<std::string>()[index] : "";
  };
  const auto note = [&](const std::string& variable, const pb::NodeDef& writer, const Body& body) {
    if (writer.input_size() < 2) return;
    Body::Source value = body.source_of(writer.input(1));
    if (value.node && value.node->op() == "Reshape" && value.node->input_size() > 0)
      value = body.source_of(value.node->input(0));
    if (!value.node || !value.node->op().starts_with("Restore")) return;
    saved[variable] = {text_at(body, *value.node, 1, value.port), text_at(body, *value.node, 2, value.port)};
    const Body::Source entries = writer.input_size() > 2 ? body.source_of(writer.input(2)) : Body::Source();
    if (entries.node) saved[variable].table_values = text_at(body, *entries.node, 1, entries.port);
  };
  Walk(file, note).run(nodes);
  return saved;
}

std::set<std::string> assigned_resources(const ModelFile& file, const std::vector<bool>& nodes) {
  std::set<std::string> assigned;
  const auto note = [&](const std::string& resource, const pb::NodeDef&, const Body&) { assigned.insert(resource); };
  Walk(file, note).run(nodes);
  return assigned;
}

}  // namespace tract::tf
