#include "tf/graph/resource_walk.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/function_ref.h"
#include "core/base/limits.h"
#include "proto/graph.pb.h"
#include "tf/graph/attrs.h"
#include "tf/graph/control/function_library.h"

namespace tract::tf {
namespace {

bool makes_resource(std::string_view op) {
  return op == "Variable" || op == "VariableV2" || op == "VarHandleOp" || op.starts_with("HashTable") ||
         op.starts_with("MutableHashTable") || op.starts_with("MutableDenseHashTable");
}

// Empty for a resource that no other node can reach.
std::string sharing_key(const pb::NodeDef& maker) {
  constexpr std::string_view kAnonymous = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
  const auto value_of = [&](std::string_view key) -> const pb::AttrValue& {
    const auto found = std::ranges::find(maker.attr(), key, &pb::AttrEntry::key);
    return found == maker.attr().end() ? pb::AttrValue::default_instance() : found->value();
  };
  const bool is_reference = maker.op().starts_with("Variable"),
             is_table = maker.op().find("Table") != std::string::npos;
  std::string name = value_of("shared_name").s();
  if (name.empty() && (is_reference || value_of("use_node_name_sharing").b())) name = maker.name();
  // For a VarHandleOp, an empty `shared_name` is a name like any other.
  if (name == kAnonymous || (name.empty() && is_table)) return {};
  return fmt::format("{}:{}:{}",
                     is_table       ? "table"
                     : is_reference ? "reference"
                                    : "variable",
                     value_of("container").s(), name);
}

// These give the reference back.
bool updates_reference(std::string_view op) {
  const bool is_scatter = op.starts_with("Scatter") && op != "ScatterNd" && op != "ScatterNdNonAliasingAdd";
  return is_scatter || op == "Assign" || op == "AssignAdd" || op == "AssignSub" || op == "StridedSliceAssign";
}

bool writes_first_input(std::string_view op) {
  return updates_reference(op) || op.starts_with("Assign") || op.starts_with("ResourceScatter") ||
         op == "ResourceStridedSliceAssign" || op.starts_with("InitializeTable") ||
         op.starts_with("LookupTableImport") || op.starts_with("LookupTableInsert") ||
         op.starts_with("LookupTableRemove");
}

bool passes_first_input(std::string_view op) {
  return op.ends_with("Identity") || op.ends_with("Enter") || op.ends_with("Switch") || updates_reference(op);
}

bool is_conditional(std::string_view op) {
  return op == "If" || op == "StatelessIf" || op == "Case" || op == "StatelessCase";
}

bool is_loop(std::string_view op) { return op == "While" || op == "StatelessWhile"; }

// Stands for a handle that is chosen during the run. No node has this name.
constexpr std::string_view kAnyResource = "*";

// The main graph or one function, with the resources that its arguments stand for.
struct Body {
  TensorId source_of(TensorId tensor) const {
    while (true) {
      const GraphIndex::Entry& entry = index[tensor.node];
      // A loop's resource outputs are its resource inputs.
      const bool keeps_ports = entry.is_inlined_call || entry.op == "IdentityN" || is_loop(entry.op);
      const size_t slot = keeps_ports ? tensor.port : 0;
      if (!(keeps_ports || passes_first_input(entry.op)) || slot >= entry.inputs.size()) return tensor;
      tensor = entry.inputs[slot];
    }
  }

  const GraphIndex& index;
  /// Empty for one that is no resource.
  std::vector<std::string> arguments;
};

class Walk {
 public:
  using Visit = FunctionRef<void(const std::string& resource, const GraphIndex::Entry& writer, const Body& body)>;

  Walk(const GraphFile& file, Visit visit) : file_(file), names_(file), visit_(visit) {}

  /// Gives the resources that the nodes make.
  std::set<std::string> run(const std::vector<bool>& chosen) && {
    const Body main{*file_.index};
    for (uint32_t node = 0; node < chosen.size(); ++node) {
      if (chosen[node]) visit_node(node, main, 0);
    }
    return std::move(made_);
  }

 private:
  // Empty if it is none.
  std::string resource_at(TensorId tensor, const Body& body) const {
    const uint32_t source = body.source_of(tensor).node;
    if (source < body.arguments.size()) return body.arguments[source];
    const GraphIndex::Entry& entry = body.index[source];
    if (makes_resource(entry.op)) return names_.of(*entry.def, entry.name);
    const bool is_chosen = is_conditional(entry.op) || entry.op.ends_with("Merge") || entry.op.ends_with("Exit");
    return std::string(is_chosen ? kAnyResource : "");
  }

  void visit_node(uint32_t id, const Body& body, int depth) {
    const GraphIndex::Entry& node = body.index[id];
    if (makes_resource(node.op)) made_.insert(names_.of(*node.def, node.name));
    if (writes_first_input(node.op) && !node.inputs.empty()) {
      if (const std::string resource = resource_at(node.inputs[0], body); !resource.empty())
        visit_(resource, node, body);
    }
    if (!(is_conditional(node.op) || is_loop(node.op)) || depth > kMaxNesting) return;
    for (const pb::AttrEntry& attr : node.def->attr()) {
      if (attr.value().has_func()) enter(attr.value().func().name(), node, body, depth);
      for (const auto& function : attr.value().list().func()) enter(function.name(), node, body, depth);
    }
  }

  void enter(const std::string& name, const GraphIndex::Entry& holder, const Body& outer, int depth) {
    const GraphIndex* function = nullptr;
    try {
      function = &file_.index->library().index(name);
    } catch (const Error&) {
      return;  // it cannot run, and its import says why
    }
    Body body{*function, std::vector<std::string>(function->argument_count())};
    const size_t selectors = is_conditional(holder.op) ? 1 : 0;
    for (size_t i = 0; i < body.arguments.size() && i + selectors < holder.inputs.size(); ++i)
      body.arguments[i] = resource_at(holder.inputs[i + selectors], outer);
    if (!seen_.emplace(function, body.arguments).second) return;
    for (uint32_t node = 0; node < function->size(); ++node) visit_node(node, body, depth + 1);
  }

  const GraphFile& file_;
  const ResourceNames names_;
  Visit visit_;
  std::set<std::string> made_;
  std::set<std::pair<const GraphIndex*, std::vector<std::string>>> seen_;
};

}  // namespace

ResourceNames::ResourceNames(const GraphFile& file) : file_(file) {
  for (uint32_t node = 0; node < file.index->size(); ++node) {
    const GraphIndex::Entry& entry = (*file.index)[node];
    if (makes_resource(entry.op)) first_makers_.emplace(sharing_key(*entry.def), entry.name);
  }
}

std::string ResourceNames::of(const pb::NodeDef& maker, std::string_view name) const {
  const std::string key = sharing_key(maker);
  if (!key.empty()) {
    const auto first = first_makers_.find(key);
    return first == first_makers_.end() ? key : std::string(first->second);
  }
  const std::optional<TensorId> own = file_.index->find(name);
  if (own && (*file_.index)[own->node].def == &maker) return std::string(name);
  // In a branch or a loop, a node's name depends on what holds it.
  for (const pb::FunctionDef& function : file_.graph->library().function()) {
    if (std::ranges::any_of(function.node_def(), [&](const pb::NodeDef& node) { return &node == &maker; }))
      return function.signature().name() + "/" + maker.name();
  }
  return std::string(name);
}

std::map<std::string, SavedAs> saved_variables(const GraphFile& file, const std::vector<bool>& nodes) {
  std::map<std::string, SavedAs> saved;
  std::map<const pb::NodeDef*, Tensor> constants;
  // Of the restore op that gives `value`: the text that its input `slot` has for it.
  const auto text_at = [&](const Body& body, TensorId value, size_t slot) -> std::string {
    const GraphIndex::Entry& restore = body.index[value.node];
    if (slot >= restore.inputs.size()) return {};
    const GraphIndex::Entry& node = body.index[body.source_of(restore.inputs[slot]).node];
    if (node.op != "Const") return {};
    Tensor& texts = constants[node.def];
    if (!texts) texts = Attrs(*node.def, file.bytes).tensor("value");
    return value.port < texts.size() ? texts.values<std::string>()[value.port] : "";
  };
  const auto note = [&](const std::string& variable, const GraphIndex::Entry& writer, const Body& body) {
    if (writer.inputs.size() < 2) return;
    TensorId value = body.source_of(writer.inputs[1]);
    if (const GraphIndex::Entry& source = body.index[value.node]; source.op == "Reshape" && !source.inputs.empty())
      value = body.source_of(source.inputs[0]);
    if (!body.index[value.node].op.starts_with("Restore")) return;
    saved[variable] = {text_at(body, value, 1), text_at(body, value, 2),
                       writer.inputs.size() > 2 ? text_at(body, body.source_of(writer.inputs[2]), 1) : ""};
  };
  Walk(file, note).run(nodes);
  return saved;
}

UsedResources used_resources(const GraphFile& file, const std::vector<bool>& nodes) {
  UsedResources used;
  const auto note = [&](const std::string& name, const GraphIndex::Entry&, const Body&) { used.assigned.insert(name); };
  used.all = Walk(file, note).run(nodes);
  if (used.assigned.contains(std::string(kAnyResource))) used.assigned = used.all;
  return used;
}

}  // namespace tract::tf
