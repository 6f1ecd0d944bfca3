#include "tf/lite/file/subgraph.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/base/error.h"

namespace tract::lite {
namespace {

// Whether a branch or a loop anywhere in the file takes a resource by its name, unseen by the subgraph that holds it.
bool bodies_name_resources(const Container& container) {
  std::set<int64_t> bodies;
  for (const fb::SubGraph* subgraph : *container.model().subgraphs()) {
    for (const fb::Operator* op : tables_of(subgraph->operators())) {
      for (const int64_t body : bodies_of(*op)) bodies.insert(body);
    }
  }
  const auto names_one = [&](const fb::Operator* op) { return !resource_name(container, *op).empty(); };
  return std::ranges::any_of(bodies, [&](int64_t body) {
    return std::ranges::any_of(tables_of(container.subgraph(body).operators()), names_one);
  });
}

}  // namespace

Subgraph::Subgraph(const Container& container, int64_t index)
    : container(container),
      index(index),
      stored(container.subgraph(index)),
      names_(length_of(stored.tensors())),
      ids_(names_.size()) {
  name_tensors();
  nodes_.reserve(names_.size());
  for (const int64_t tensor : numbers_of(stored.inputs())) {
    add({{.op = "INPUT", .role = NodeRole::Input}, nullptr, {tensor}});
    inputs.push_back(id_of(tensor));
  }
  int64_t position = 0;
  for (const fb::Operator* op : tables_of(stored.operators())) add_operator(*op, position++);
  for (const int64_t tensor : numbers_of(stored.outputs())) outputs.push_back(read(tensor));
}

TensorId Subgraph::id_of(int64_t tensor) const {
  const std::string_view name = text_of(tensor_at(stored, tensor).name());
  if (!ids_[tensor]) fail("it is corrupt: its subgraph does not use the tensor '{}'", name);
  return *ids_[tensor];
}

// Names may be missing or repeated. The inputs and outputs have the first claim on theirs.
void Subgraph::name_tensors() {
  taken_names_.reserve(names_.size());
  Ints order = numbers_of(stored.inputs());
  for (const int64_t tensor : numbers_of(stored.outputs())) order.push_back(tensor);
  for (size_t tensor = 0; tensor < names_.size(); ++tensor) order.push_back(int64_t(tensor));
  for (const int64_t tensor : order) {
    const std::string_view name = text_of(tensor_at(stored, tensor).name());
    if (names_[tensor].empty() && !name.empty() && taken_names_.insert(name).second) names_[tensor] = name;
  }
  for (const int64_t tensor : order) {
    const std::string_view name = text_of(tensor_at(stored, tensor).name());
    if (names_[tensor].empty()) names_[tensor] = numbered_name(name.empty() ? "tensor" : name, tensor);
  }
}

std::string_view Subgraph::numbered_name(std::string_view stem, int64_t number) {
  std::string& name = made_names_.emplace_back(fmt::format("{}_{}", stem, number));
  while (taken_names_.contains(name)) name += '_';
  return *taken_names_.insert(name).first;
}

void Subgraph::add(LiteNode node) {
  const auto id = uint32_t(nodes_.size());
  for (uint32_t port = 0; port < node.tensors.size(); ++port) {
    const int64_t tensor = node.tensors[port];
    if (ids_[tensor]) fail("it is corrupt: the tensor '{}' is written twice, or after it is read", names_[tensor]);
    ids_[tensor] = TensorId{id, port};
    if (node.tensors.size() > 1) node.port_names.push_back(names_[tensor]);
    if (port > 0) by_port_name_.emplace(names_[tensor], TensorId{id, port});
  }
  if (!node.tensors.empty()) node.name = names_[node.tensors[0]];
  by_name_.emplace(node.name, id);
  nodes_.push_back(std::move(node));
}

TensorId Subgraph::read(int64_t tensor) {
  if (!ids_[tensor])
    add({{.op = tensor_at(stored, tensor).is_variable() ? "VARIABLE" : "CONSTANT"}, nullptr, {tensor}});
  const TensorId id = *ids_[tensor];
  nodes_[id.node].ports_read = std::max(nodes_[id.node].ports_read, id.port + 1);
  return id;
}

void Subgraph::add_operator(const fb::Operator& op, int64_t position) {
  LiteNode node{{.op = container.name_of(op)}, &op, numbers_of(op.outputs())};
  if (node.op.empty()) node.op = made_names_.emplace_back(fmt::format("BUILTIN_{}", int(container.code_of(op))));
  if (node.tensors.empty()) node.name = numbered_name(node.op, position);
  for (const int64_t tensor : numbers_of(op.inputs())) {
    if (tensor != -1) node.inputs.push_back(read(tensor));
  }
  add(std::move(node));
}

void Subgraph::link_state() {
  const bool shares_all = bodies_name_resources(container);
  std::optional<uint32_t> initialiser;
  std::map<std::string, std::vector<uint32_t>> users;
  for (uint32_t id = 0; id < nodes_.size(); ++id) {
    LiteNode& node = nodes_[id];
    if (!node.stored) continue;
    const fb::BuiltinOperator code = container.code_of(*node.stored);
    const bool has_bodies = !bodies_of(*node.stored).empty();
    const std::string name = resource_name(container, *node.stored);
    const bool is_user = !name.empty() || (shares_all && has_bodies);
    if (initialiser && (is_user || code == fb::BuiltinOperator::CALL_ONCE)) node.control_inputs = {*initialiser};
    if (code == fb::BuiltinOperator::CALL_ONCE) initialiser = id;
    if (is_user) users[shares_all ? "" : name].push_back(id);
    for (const TensorId input : node.inputs) {
      if ((has_bodies || writes_resource(code)) && tensor(input).type() == fb::TensorType::RESOURCE)
        nodes_[input.node].state_writers.push_back(id);
    }
  }
  // In a ring, so that any of them brings in all the others.
  for (const auto& [name, ring] : users) {
    for (size_t i = 0; i < ring.size(); ++i) nodes_[ring[i]].state_writers.push_back(ring[(i + 1) % ring.size()]);
  }
}

bool writes_resource(fb::BuiltinOperator code) {
  return code == fb::BuiltinOperator::ASSIGN_VARIABLE || code == fb::BuiltinOperator::HASHTABLE_IMPORT;
}

std::string resource_name(const Container& container, const fb::Operator& op) {
  if (container.code_of(op) == fb::BuiltinOperator::HASHTABLE)
    return fmt::format("table {}", or_defaults(op.builtin_options_as_HashtableOptions()).table_id());
  if (container.code_of(op) != fb::BuiltinOperator::VAR_HANDLE) return {};
  const auto& options = or_defaults(op.builtin_options_as_VarHandleOptions());
  const std::string_view scope = text_of(options.container()), name = text_of(options.shared_name());
  return scope.empty() && !name.empty() ? std::string(name) : fmt::format("{}/{}", scope, name);
}

}  // namespace tract::lite
