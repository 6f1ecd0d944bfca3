#include "tf/graph/export/graph_writer.h"

#include <algorithm>

#include "core/ops/array/rows.h"
#include "core/ops/array/view.h"
#include "core/ops/state/table.h"
#include "proto/graph.pb.h"
#include "tf/graph/control/contexts.h"
#include "tf/graph/export/op_mapping.h"
#include "tf/graph/files/tensor_proto.h"

namespace tract::tf {
namespace {

// The node's own name if that is a name of its value, and otherwise any such name.
const std::string* best_label(const Node& node) {
  const std::vector<std::string>& labels = node.outputs[0].labels;
  auto label = std::ranges::find(labels, node.name);
  if (label == labels.end()) {
    label = std::ranges::find_if(labels, [](const std::string& name) { return name.find(':') == std::string::npos; });
  }
  return label == labels.end() ? nullptr : &*label;
}

// The type that an unknown op gives may be stated only by an Identity after it, which the passes have removed.
DataType type_of_identities(const GraphIndex& index, const std::vector<std::string>& labels) {
  for (const std::string& label : labels) {
    const std::optional<TensorId> tensor = index.find(label);
    if (!tensor || !index[tensor->node].op.starts_with("Identity")) continue;
    for (const pb::AttrEntry& attr : index[tensor->node].def->attr()) {
      const auto& types = attr.value().list().type();
      if (attr.key() == "T") return int(tensor->port) < types.size() ? types[int(tensor->port)] : attr.value().type();
    }
  }
  return 0;
}

// To end a message with.
std::string why_opaque(const Node& node) {
  const auto* opaque = node.as<Opaque>();
  return opaque && !opaque->reason.empty() ? ": " + opaque->reason : "";
}

}  // namespace

Wires GraphWriter::add_all(std::string_view op, Wires inputs, AttrList attrs) {
  return nodes.outputs(nodes.add(op, std::move(inputs), std::move(attrs), original_));
}

Wire GraphWriter::constant(Tensor value) {
  for (const auto& [passed, wire] : passed_constants_) {
    if (passed == value) return wire;
  }
  const ops::Table* table = ops::Table::in(value);
  if (!table) return {nodes.constant(std::move(value))};
  // A frozen graph has no init op, so whoever reads the table waits for a node that fills it.
  AttrList attrs = {{"key_dtype", table->keys.type()}, {"value_dtype", table->values.type()}};
  const bool has_scalars = table->keys.rank() == 1 && table->values.rank() == 1;
  // TensorFlow fills a HashTable only once, but it cannot be empty, hold vectors, or map integers to booleans.
  const bool is_static =
      has_scalars && table->size() > 0 && (table->values.type() != Type::Bool || !table->reserved_keys);
  const bool is_dense = !is_static && table->reserved_keys;
  const char* kind = is_static     ? "HashTableV2"
                     : is_dense    ? "MutableDenseHashTableV2"
                     : has_scalars ? "MutableHashTableV2"
                                   : "MutableHashTableOfTensorsV2";
  if (!has_scalars) attrs.push_back(Attr::shape("value_shape", to_dims(std::span(table->values.shape()).subspan(1))));
  Wires reserved;
  for (int64_t i = 0; is_dense && i < 2; ++i) {
    const Tensor key = ops::taken(table->reserved_keys, Ints{i});
    reserved.push_back(constant(key.reshaped({key.shape().begin() + 1, key.shape().end()})));
  }
  const Wire handle = add(kind, reserved, attrs);
  const uint32_t filling = nodes.add(is_dense ? "LookupTableInsertV2" : "LookupTableImportV2",
                                     {handle, constant(table->keys), constant(table->values)}, {});
  const Wire filled = add("Identity", {handle});
  nodes.entries[filled.node].after = {filling};
  return filled;
}

Wires GraphWriter::write(const Graph& body, const Wires& inputs) {
  std::vector<Wires> wires(body.size());
  for (const bool is_used : {true, false}) {  // an input that nothing reads may go unfed
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Outlet source = body.inputs().at(i).outlet;
      wires[source.node] = {inputs[i]};
      if ((body.uses(source) > 0) == is_used) sizes_.offer(inputs[i], body.fact(source));
    }
  }
  for (const NodeId id : body.order()) {
    const Node& node = body.node(id);
    if (node.as<Source>()) continue;
    Wires operands;
    for (const Outlet input : node.inputs) operands.push_back(wires[input.node].at(input.port));
    const auto first = uint32_t(nodes.entries.size());
    try {
      wires[id] = write_node(body, node, std::move(operands));
    } catch (Error& error) {
      node.blame(error);
      throw;
    }
    for (size_t port = 0; port < std::min(wires[id].size(), node.outputs.size()); ++port) {
      const Wire wire = wires[id][port];
      const Fact& fact = node.outputs[port].fact;
      DataType& type = nodes.entries[wire.node].types[wire.port];
      if (type == 0 && fact.type && fact.type != Type::Variant) type = encode_type(*fact.type);
      if (type == 0 && graph_file_) type = type_of_identities(*graph_file_->index, node.outputs[port].labels);
      sizes_.offer(wire, fact);
    }
    name_nodes(node, wires[id], first);
    if (!node.as<ops::OptionalInput>()) keep_in_sequence(node.op->purity(), first);
  }
  Wires results;
  for (const NamedOutlet& output : body.outputs()) results.push_back(wires[output.outlet.node].at(output.outlet.port));
  return results;
}

Wires GraphWriter::write_node(const Graph& graph, const Node& node, Wires inputs) {
  if (const auto* value = node.as<Const>()) return {constant(value->value)};
  if (const auto* symbolic = node.as<SymbolicConst>()) return {sizes_.write(*symbolic)};
  if (const auto* optional = node.as<ops::OptionalInput>()) {
    const Wire input =
        add("PlaceholderWithDefault", std::move(inputs), {Attr::shape("shape", optional->declared.shape)});
    // Like any other input of a signature, it goes by its key.
    const auto keyed = std::ranges::find(file_.signature_inputs, file_.nodes().find(node.name), &NamedId::id);
    nodes.entries[input.node].name = keyed == file_.signature_inputs.end() ? node.name : keyed->name;
    nodes.entries[input.node].claim = NodeList::Claim::Pinned;
    return {input};
  }
  const std::optional<TensorId> origin =
      graph_file_ && !node.origins.empty() ? graph_file_->index->find(node.origins[0]->name) : std::nullopt;
  original_ = origin ? (*graph_file_->index)[origin->node].def : nullptr;
  const Export e{*this, graph, node, std::move(inputs)};
  if (const Exporters::Exporter* exporter = exporters().find(*node.op)) return (*exporter)(*node.op, e);
  if (const auto verbatim = verbatim_.find(node.op.get()); verbatim != verbatim_.end()) {
    return write_back(node, *verbatim->second.node, e.inputs);
  }
  if (!node.as<Opaque>()) {
    if (const Exporters::Exporter* exporter = exporters().find_named(node.op->name())) return (*exporter)(*node.op, e);
    if (std::optional<Wires> outputs = export_by_mapping(e)) return std::move(*outputs);
  }
  fail_with_hint(fmt::format("tract cannot write its {} as TensorFlow ops{}", node.op->name(), why_opaque(node)),
                 "cut the graph around it with --input-node or --output-node");
}

Wires GraphWriter::write_back(const Node& node, const pb::NodeDef& def, Wires inputs) {
  // The meaning of a Switch or a Merge lies in control edges and cycles, which a graph does not keep.
  if (flow_op_named(def.op()) != FlowOp::None) {
    fail("its control flow could not be recovered, so it cannot be written{}", why_opaque(node));
  }
  AttrList attrs;
  for (const pb::AttrEntry& attr : def.attr()) {
    // These two describe the old graph, and may be false of the new one.
    if (attr.key() != "_class" && attr.key() != "_output_shapes") attrs.emplace_back(attr.key(), attr.value());
  }
  const uint32_t written = nodes.add(def.op(), std::move(inputs), std::move(attrs));
  NodeList::Entry& entry = nodes.entries[written];
  entry.types.resize(std::max(entry.types.size(), node.outputs.size()));
  if (node.as<Opaque>()) {
    entry.name = node.name;
    entry.claim = NodeList::Claim::Pinned;
  }
  return nodes.outputs(written);
}

void GraphWriter::name_nodes(const Node& node, const Wires& outputs, uint32_t first) {
  const std::string* label = outputs.empty() || node.outputs.empty() ? nullptr : best_label(node);
  for (uint32_t index = first; index < nodes.entries.size(); ++index) {
    NodeList::Entry& entry = nodes.entries[index];
    if (!entry.name.empty()) continue;
    const bool is_result = outputs.empty() ? index + 1 == nodes.entries.size() : outputs[0] == Wire{index, 0};
    if (is_result && (label || outputs.empty())) {
      entry.name = label ? *label : node.name;
      entry.claim = NodeList::Claim::Label;
    } else {
      entry.name = is_result ? node.name : node.name + "/" + entry.op;
    }
  }
}

// An effect waits for every impure node before it, and any other impure node for the last effect.
void GraphWriter::keep_in_sequence(Purity purity, uint32_t first) {
  if (purity == Purity::Pure) return;
  is_stateful_ = true;
  std::vector<uint32_t> added, awaited;
  for (uint32_t index = first; index < nodes.entries.size(); ++index) {
    if (!nodes.entries[index].value) added.push_back(index);
  }
  // An exporter that writes a body in place has put those nodes in sequence already.
  const auto is_older = [&](uint32_t index) { return index < first; };
  std::ranges::copy_if(effects, std::back_inserter(awaited), is_older);
  if (purity == Purity::Effect) std::ranges::copy_if(varying_, std::back_inserter(awaited), is_older);
  for (const uint32_t index : added) {
    if (nodes.entries[index].after.empty()) nodes.entries[index].after = awaited;
  }
  if (purity == Purity::Varying) {
    varying_.insert(varying_.end(), added.begin(), added.end());
  } else if (!added.empty()) {
    effects = added;
    varying_.clear();
  }
}

WrittenFunction GraphWriter::function(const std::string& key, const DataTypes& arguments,
                                      FunctionRef<Wires(Writer&, const Wires&)> fill) {
  WrittenFunction& written = encoder_.written_functions[{key, arguments}];
  if (!written.name.empty()) return written;
  GraphWriter inner(file_, verbatim_, encoder_);
  Wires inputs;
  for (const DataType type : arguments) {
    inputs.push_back({uint32_t(inputs.size())});
    inner.nodes.entries.push_back({.op = std::string(NodeList::kArgument),
                                   .types = {type},
                                   .name = fmt::format("argument_{}", inputs.back().node),
                                   .claim = NodeList::Claim::Interface,
                                   .is_needed = true});
  }
  const Wires results = fill(inner, inputs);
  const DataTypes types = inner.data_types(results);
  written = {encoder_.add_function(std::move(inner.nodes), results, inner.effects, inner.is_stateful_), types,
             inner.is_stateful_};
  return written;
}

}  // namespace tract::tf
