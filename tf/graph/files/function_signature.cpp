#include "tf/graph/files/function_signature.h"

#include <algorithm>
#include <set>

#include "core/base/error.h"
#include "tf/graph/export/node_list.h"
#include "tf/graph/files/message.h"
#include "tf/graph/files/traces.h"
#include "tf/graph/resource_walk.h"

namespace tract::tf {
namespace {

bool is_own_signature(const pb::MetaGraphDef::SignatureEntry& entry) {
  return !entry.key().starts_with("__saved_model_");
}

pb::AttrValue& new_attribute(pb::NodeDef& node, const char* key) {
  pb::AttrEntry& entry = *node.add_attr();
  entry.set_key(key);
  return *entry.mutable_value();
}

struct ResultKey {
  std::string key;
  /// Null for a plain tensor.
  const pb::StructuredValue::TypeSpec* composite = nullptr;
  const pb::TensorShapeProto* shape = nullptr;
};

// In the order of the function's results. At the top they have the keys that a signature would give them.
void collect_results(const pb::StructuredValue& value, const std::string& key, std::vector<ResultKey>& results) {
  const std::string own = key.empty() ? "output_0" : key, prefix = key.empty() ? "" : key + "/";
  if (value.has_tensor_spec_value()) results.push_back({own, nullptr, &value.tensor_spec_value().shape()});
  if (value.has_type_spec_value()) results.push_back({own, &value.type_spec_value()});
  const auto& items = (value.has_list_value() ? value.list_value() : value.tuple_value()).values();
  for (int i = 0; i < items.size(); ++i)
    collect_results(items[i], (key.empty() ? "output_" : prefix) + std::to_string(i), results);
  std::map<std::string, const pb::StructuredValue*> sorted;
  for (const auto& field : value.dict_value().fields()) sorted[field.key()] = &field.value();
  for (const auto& [name, item] : sorted) collect_results(*item, prefix + name, results);
  for (const auto& field : value.named_tuple_value().values())
    collect_results(field.value(), prefix + field.key(), results);
}

/// Writes the nodes that TensorFlow would have saved for a signature.
class CallWriter {
 public:
  CallWriter(const pb::MetaGraphDef& meta, const GraphFile& file, const SavedFunctions& functions)
      : meta_(meta), functions_(functions) {
    GraphFile indexed = file;
    indexed.index = std::make_shared<GraphIndex>(*file.graph);
    for (const auto& [name, saved] : saved_variables(indexed, std::vector<bool>(indexed.index->size(), true)))
      variables_[saved.key] = name;
    for (const pb::NodeDef& node : meta.graph_def().node()) taken_.insert(node.name());
  }

  pb::SignatureDef call(const std::string& name, const Trace& trace) {
    pb::SignatureDef signature;
    std::vector<std::string> arguments;
    for (const auto& [key, type, shape] : trace.inputs) {
      pb::NodeDef& input = add_node(key, "Placeholder");
      new_attribute(input, "dtype").set_type(type);
      *new_attribute(input, "shape").mutable_shape() = shape;
      arguments.push_back(input.name());
      pb::SignatureDef::Entry& entry = *signature.add_inputs();
      entry.set_key(key);
      entry.mutable_value()->set_name(input.name() + ":0");
      entry.mutable_value()->set_dtype(type);
      *entry.mutable_value()->mutable_tensor_shape() = shape;
    }
    for (const int id : trace.stored->bound_inputs()) arguments.push_back(captured(name, id));
    add_outputs(trace, add_call("StatefulPartitionedCall", trace.signature->name(), arguments), signature);
    return signature;
  }

  pb::GraphDef added;

 private:
  pb::NodeDef& add_node(const std::string& wanted, const char* op) {
    const std::string stem = valid_node_name(wanted);
    std::string name = stem;
    for (int& number = numbers_[stem]; !taken_.insert(name).second;) name = fmt::format("{}_{}", stem, ++number);
    pb::NodeDef& node = *added.add_node();
    node.set_name(name);
    node.set_op(op);
    return node;
  }

  std::string add_call(const char* name, const std::string& function, const std::vector<std::string>& arguments) {
    pb::NodeDef& call = add_node(name, "StatefulPartitionedCall");
    for (const std::string& argument : arguments) call.add_input(argument);
    new_attribute(call, "f").mutable_func()->set_name(function);
    auto &in = *new_attribute(call, "Tin").mutable_list(), &out = *new_attribute(call, "Tout").mutable_list();
    for (const pb::FunctionDef& each : meta_.graph_def().library().function()) {
      if (each.signature().name() != function) continue;
      for (const auto& argument : each.signature().input_arg()) in.add_type(argument.type());
      for (const auto& result : each.signature().output_arg()) out.add_type(result.type());
    }
    return call.name();
  }

  // The tensor that stands for an object.
  std::string captured(const std::string& function, int id) {
    const pb::SavedObject& object = functions_.object(id);
    if (object.has_constant()) return object.constant().operation();
    if (object.has_asset()) {
      const int index = object.asset().asset_file_def_index();
      if (index < 0 || index >= meta_.asset_file_def_size()) fail("its list of assets is corrupt");
      pb::NodeDef& constant = add_node("asset", "Const");
      new_attribute(constant, "dtype").set_type(pb::DT_STRING);
      pb::TensorProto& path = *new_attribute(constant, "value").mutable_tensor();
      path.set_dtype(pb::DT_STRING);
      path.add_string_val(meta_.asset_file_def(index).filename());
      return constant.name();
    }
    // A table has a shared name, so this makes another handle on the one that the init op fills.
    const pb::SavedObject* maker = functions_.child(object, "_create_resource");
    if (maker && maker->function().concrete_functions_size() > 0)
      return add_call("table", maker->function().concrete_functions(0), {});
    const auto variable = variables_.find(functions_.checkpoint_key(id));
    if (variable != variables_.end()) return variable->second;
    fail_with_hint(fmt::format("its function '{}' uses an object that tract cannot find in the graph", function),
                   "save the model again with that function in 'signatures='");
  }

  static void add_outputs(const Trace& trace, const std::string& call, pb::SignatureDef& signature) {
    const int count = trace.signature->output_arg_size();
    std::vector<ResultKey> results;
    collect_results(trace.stored->output_signature(), {}, results);
    int64_t tensors = 0;
    for (const ResultKey& result : results)
      tensors += result.composite ? std::max(result.composite->num_flat_components(), 0) : 1;
    if (tensors != count) {  // older files do not count components
      results.clear();
      for (int port = 0; port < count; ++port) results.push_back({fmt::format("output_{}", port)});
    }
    int port = 0;
    const auto describe = [&](pb::TensorInfo& info) {
      info.set_dtype(trace.signature->output_arg(port).type());
      info.set_name(fmt::format("{}:{}", call, port++));
    };
    for (const auto& [key, composite, shape] : results) {
      pb::SignatureDef::Entry& entry = *signature.add_outputs();
      entry.set_key(key);
      if (shape) *entry.mutable_value()->mutable_tensor_shape() = *shape;
      if (!composite) {
        describe(*entry.mutable_value());
        continue;
      }
      pb::TensorInfo::CompositeTensor& parts = *entry.mutable_value()->mutable_composite_tensor();
      parts.mutable_type_spec()->set_type_spec_class(composite->type_spec_class());
      for (int i = 0; i < composite->num_flat_components(); ++i) describe(*parts.add_components());
    }
  }

  const pb::MetaGraphDef& meta_;
  const SavedFunctions& functions_;
  /// The nodes' names, by their keys in the checkpoint.
  std::map<std::string, std::string> variables_;
  std::set<std::string> taken_;
  std::map<std::string, int> numbers_;
};

}  // namespace

void add_function_signature(pb::MetaGraphDef& meta, const ReadOptions& options, GraphFile& file) {
  auto& signatures = *meta.mutable_signature_def();
  if (!options.function && (options.signature || std::ranges::any_of(signatures, is_own_signature))) return;
  pb::SavedObjects saved;
  if (!parse_message(file.bytes, saved) || saved.meta_graphs().empty()) fail("its objects are corrupt");
  const SavedFunctions functions(saved.meta_graphs(0));  // TensorFlow 2 writes one graph
  file.functions = functions.names();
  if (!options.function && file.functions.size() != 1 && !std::ranges::count(file.functions, "__call__")) return;
  const std::string name = options.function.value_or(file.functions.size() == 1 ? file.functions[0] : "__call__");
  const Trace trace = functions.choose(name, options.takes_any_signature && !options.function);

  CallWriter writer(meta, file, functions);
  pb::SignatureDef signature = writer.call(name, trace);
  meta.mutable_graph_def()->MergeFrom(writer.added);
  file.added_nodes = writer.added.SerializeAsString();
  file.is_function = true;
  signatures.erase(std::remove_if(signatures.begin(), signatures.end(), is_own_signature), signatures.end());
  pb::MetaGraphDef::SignatureEntry& entry = *signatures.Add();
  entry.set_key(name);
  *entry.mutable_value() = std::move(signature);
}

}  // namespace tract::tf
