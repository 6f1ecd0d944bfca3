// Variable tensors, resource variables, and tables. A table is a variable that holds one.
#include "tf/lite/ops/state.h"

#include <set>

#include "core/graph/infer.h"
#include "core/graph/leaves.h"
#include "core/ops/build.h"
#include "core/ops/state/table.h"
#include "tf/lite/file/tensors.h"
#include "tf/lite/ops/import_subgraph.h"
#include "tf/lite/ops/registry.h"
#include "tf/lite/ops/scope.h"

namespace tract::lite {
namespace {

using Resources = decltype(Scope::resources);

std::set<int64_t> initialisers_of(const Container& container) {
  std::set<int64_t> found;
  for (const fb::SubGraph* subgraph : *container.model().subgraphs()) {
    for (const fb::Operator* op : tables_of(subgraph->operators())) {
      if (const auto* once = op->builtin_options_as_CallOnceOptions()) found.insert(once->init_subgraph_index());
    }
  }
  return found;
}

// Goes through the whole file, since what holds for a variable must hold for every value that is assigned to it.
Resources find_resources(const Container& container) {
  Resources resources;
  const std::set<int64_t> initialisers = initialisers_of(container);
  bool assigns_an_argument = false;
  for (int64_t index = 0; size_t(index) < container.subgraph_count(); ++index) {
    const fb::SubGraph& subgraph = container.subgraph(index);
    std::map<int64_t, ops::Variable*> by_handle;
    for (const fb::Operator* op : tables_of(subgraph.operators())) {
      const Ints inputs = numbers_of(op->inputs()), outputs = numbers_of(op->outputs());
      if (const std::string name = resource_name(container, *op); !name.empty() && !outputs.empty()) {
        std::shared_ptr<ops::Variable>& variable = resources[name];
        if (!variable) variable = std::make_shared<ops::Variable>();
        variable->name = name;
        variable->problem = fmt::format("'{}' is read before anything sets it", name);
        by_handle[outputs[0]] = variable.get();
      }
      if (!writes_resource(container.code_of(*op)) || inputs.size() < 2 || inputs[1] < 0) continue;
      ops::Variable* variable = by_handle[inputs[0]];
      assigns_an_argument |= !variable;
      if (!variable) continue;
      variable->is_assigned |= !initialisers.contains(index);
      if (container.code_of(*op) == fb::BuiltinOperator::HASHTABLE_IMPORT) continue;
      const Fact value = stored_fact(tensor_at(subgraph, inputs[1]));
      variable->fact = variable->fact.type ? either(variable->fact, value) : value;
    }
  }
  for (const auto& [name, variable] : resources) variable->is_assigned |= assigns_an_argument;
  return resources;
}

Outlets import_handle(Operator& op) {
  if (op.scope.resources.empty()) op.scope.resources = find_resources(op.subgraph.container);
  const auto found = op.scope.resources.find(resource_name(op.subgraph.container, op.stored));
  if (found == op.scope.resources.end()) fail("it names no resource");
  return {op.constant(Tensor::scalar<Handle>(found->second))};
}

Outlet read_resource(Operator& op, Type type) {
  const ops::Variable* variable = ops::Variable::behind(op.fact(op.input(0)));
  const Purity purity = variable && !variable->is_assigned ? Purity::Pure : Purity::Varying;
  return op.add(make_op<ops::ReadVariable>(type, purity), {op.input(0)});
}

// Gives the variables their first values. Such a subgraph has no inputs, so it can run while the model is imported.
void run_initialiser(const Graph& graph, Resources& resources) {
  std::vector<Tensors> values(graph.size());
  for (const NodeId id : graph.order()) {
    const Node& node = graph.node(id);
    Tensors in;
    for (const Outlet input : node.inputs) in.push_back(values[input.node][input.port]);
    if (node.as<ops::WriteVariable>() || node.as<ops::ReadVariable>()) {
      const ops::Variable* variable = ops::Variable::behind(Fact::constant(in[0]));
      if (!variable || !resources.contains(variable->name)) fail("its subgraph uses a variable that it does not name");
      if (node.as<ops::WriteVariable>()) resources[variable->name]->initial = in[1];
      if (!variable->initial) throw Error(variable->problem);
      values[id] = {variable->initial};
    } else if (node.as<Opaque>() || node.as<Source>() || !node.op->has_eval()) {
      fail("its subgraph has {} at '{}', which tract cannot run there", node.op->name(), node.name);
    } else {
      values[id] = evaluate(*node.op, in);
    }
  }
}

Outlets import_call_once(Operator& op) {
  run_initialiser(import_body(op, op.options<fb::CallOnceOptions>().init_subgraph_index()), op.scope.resources);
  return {};
}

Outlets import_table_import(Operator& op) {
  const Outlet table = op.add(ops::make_table(), {op.input(1), op.input(2)});
  return op.add_all(make_op<ops::WriteVariable>(), {op.input(0), table});
}

Outlets import_table_find(Operator& op) {
  return op.add_all(make_op<ops::LookUp>(true), {read_resource(op, Type::Variant), op.input(1), op.scalar(2)});
}

Outlets import_table_size(Operator& op) {
  return {ops::reshape(op, op.add(make_op<ops::TableSize>(), {read_resource(op, Type::Variant)}), {1})};
}

}  // namespace

Outlet read_variable_tensor(Scope& scope, const Subgraph& subgraph, int64_t tensor, Builder& b) {
  const fb::Tensor& stored = tensor_at(subgraph.stored, tensor);
  const Type type = element_type(stored.type());
  if (!is_real(type)) fail("it is a variable of type {}", name_of(type));
  Tensor& handle = scope.variable_tensors[{subgraph.index, tensor}];
  if (!handle) {
    const auto variable = std::make_shared<ops::Variable>();
    const std::optional<ops::Quantisation> quantisation = type == Type::I8 ? quantisation_of(stored) : std::nullopt;
    variable->name = scope.prefix + subgraph.name_of(subgraph.id_of(tensor));
    variable->initial =
        Tensor::filled(type, numbers_of(stored.shape()), quantisation ? double(quantisation->zero_point()) : 0);
    variable->fact = Fact::like(variable->initial);
    variable->is_assigned = true;
    handle = Tensor::scalar<Handle>(variable);
  }
  return b.add(make_op<ops::ReadVariable>(type, Purity::Varying), {b.constant(handle)});
}

void write_variable_tensor(Operator& op, size_t slot, Outlet value) {
  const Shape shape = op.stored_shape(slot);
  const auto handle = op.scope.variable_tensors.find({op.subgraph.index, op.stored.inputs()->Get(slot)});
  if (handle == op.scope.variable_tensors.end()) return;
  op.add_all(make_op<ops::WriteVariable>(), {op.constant(handle->second), ops::reshape(op, value, to_dims(shape))});
}

void register_state(Registry& r) {
  r.add("CALL_ONCE", import_call_once, "no branches or loops in its subgraph");
  r.add("VAR_HANDLE", import_handle);
  r.add("READ_VARIABLE", [](Operator& op) { return Outlets{read_resource(op, op.output_type())}; });
  r.add("ASSIGN_VARIABLE", as_is(2, make_op<ops::WriteVariable>()));
  r.add("HASHTABLE", import_handle);
  r.add("HASHTABLE_IMPORT", import_table_import);
  r.add("HASHTABLE_FIND", import_table_find);
  r.add("HASHTABLE_SIZE", import_table_size);
}

}  // namespace tract::lite
