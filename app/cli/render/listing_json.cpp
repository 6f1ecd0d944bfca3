#include "app/cli/render/listing_json.h"

#include "app/cli/render/json.h"
#include "app/cli/render/summary.h"

namespace tract::app {
namespace {

Json attribute_json(const AttributeValue& attribute) {
  Json values = Json::array();
  for (const AttributeValue::Element& value : attribute.elements()) {
    if (const float* real = std::get_if<float>(&value)) {
      values.push_back(values_json(Tensor::scalar(*real), 1)[0]);
    } else if (std::holds_alternative<Type>(value)) {
      values.push_back(AttributeValue(value).text());
    } else {
      values.push_back(std::visit([](const auto& element) { return Json(element); }, value));
    }
  }
  return attribute.is_list() ? values : values[0];
}

Json output_json(const Fact& fact, bool shows_constants) {
  Json output = Json::object();
  add_fact(output, fact);
  if (fact.value && fact.type != Type::Variant && (shows_constants || fact.value.size() <= 8)) {
    output["values"] = values_json(fact.value, kMaxSymbolicElements);
    if (fact.value.size() > kMaxSymbolicElements) output["truncated"] = true;
  } else if (fact.elements) {
    for (const Dim& element : *fact.elements) output["values"].push_back(dim_json(element));
  }
  if (fact.content) output["holds"] = output_json(*fact.content, false);
  return output;
}

Json row_json(const Listing& listing, const Listing::Row& row, const View& view) {
  Json node = Json::object();
  node.get_ref<Json::object_t&>().reserve(8);  // growing would copy what it holds
  node["name"] = row.name;
  node["op"] = row.op;
  Json& inputs = node["inputs"] = Json::array();
  for (const Listing::Edge& edge : row.inputs) inputs.push_back(edge.name);
  Json& attributes = node["attributes"] = Json::object();
  for (const ShownAttribute& attribute : listing.attributes(row))
    attributes[attribute.name] = attribute_json(attribute.value);
  Json& outputs = node["outputs"] = Json::array();
  for (const Outlet output : row.outputs) {
    const Fact shown = listing.shown(output);
    outputs.push_back(output_json(shown, view.shows_constants));
    if (listing.fact(output).type != shown.type) outputs.back()["variable"] = true;
  }
  if (!row.control_inputs.empty()) node["control_inputs"] = row.control_inputs;
  if (row.unsupported) node["unsupported"] = row.unsupported->empty() ? "the op is unknown" : *row.unsupported;
  if (!row.conflict.empty()) node["conflict"] = row.conflict;
  if (!row.definition && row.nodes.size() == 1) {
    Json& origins = node["origins"] = Json::array();
    for (const auto& origin : listing.graph->node(row.nodes[0]).origins) origins.push_back(origin->name);
  }
  return node;
}

Json tensors_json(const Listing& listing, const std::vector<NamedOutlet>& tensors) {
  Json all = Json::array();
  for (const NamedOutlet& named : tensors) all.push_back(tensor_json(named.name, listing.shown(named.outlet)));
  return all;
}

Json entries_json(const std::vector<Signature::Entry>& entries) {
  Json all = Json::array();
  for (const auto& [key, tensor, fact] : entries) all.emplace_back(tensor_json(key, fact))["tensor"] = tensor;
  return all;
}

}  // namespace

void add_inspection(Json& document, const Inspection& inspection) {
  document.get_ref<Json::object_t&>().reserve(32);  // growing would copy the nodes
  const Graph& graph = inspection.graph();
  document["stage"] = name_of(inspection.stage);
  document["format"] = inspection.model.file->kind;
  document["inputs"] = tensors_json(inspection.listing, graph.inputs());
  document["outputs"] = tensors_json(inspection.listing, graph.outputs());
  Json& legend = document["legend"] = Json::object();
  for (const auto& [symbol, definition] : inspection.listing.legend->entries()) legend[symbol] = definition.to_string();
  document["equal_dims"] = text_or_null(equal_dims_options(inspection));
  for (const auto& [name, inputs, outputs] : inspection.model.file->signatures)
    document["signatures"].push_back(
        {{"name", name}, {"inputs", entries_json(inputs)}, {"outputs", entries_json(outputs)}});
  if (!inspection.model.file->signature.empty()) document["signature"] = inspection.model.file->signature;
  if (!inspection.model.file->tags.empty()) document["tags"] = inspection.model.file->tags;
  Json ops = Json::array(), details = Json::array();
  for (const auto& [op, reason, example, count] : unsupported_ops(inspection.listing)) {
    if (ops.empty() || ops.back() != op) ops.push_back(op);
    details.push_back({{"op", op}, {"count", count}, {"example", example}, {"reason", text_or_null(reason)}});
  }
  document["unsupported_ops"] = std::move(ops);
  document["unsupported"] = std::move(details);
  Json& conflicts = document["conflicts"] = Json::array();
  for (const std::exception_ptr& conflict : inspection.conflicts) {
    const Error& error = error_of(conflict);
    conflicts.push_back(
        {{"message", error.message()}, {"node", error.node}, {"op", error.op}, {"details", error.details}});
  }
}

Json nodes_json(const Listing& listing, const View& view, const RowExtras& extras) {
  Json nodes = Json::array();
  for (const Listing::Row& row : listing.rows) {
    if (view.filter && !view.filter(row)) {
      for (const Listing& body : row.bodies) {
        for (Json& inner : nodes_json(body, view, extras)) nodes.push_back(std::move(inner));
      }
      continue;
    }
    Json node = row_json(listing, row, view);
    if (extras) extras(node, listing, row);
    for (const Listing& body : row.bodies) {
      node["bodies"].push_back({{"name", body.title}, {"iterations", dim_json(body.legend->shown(body.iterations))}});
      node["bodies"].back()["nodes"] = nodes_json(body, view, extras);
    }
    nodes.push_back(std::move(node));
  }
  return nodes;
}

}  // namespace tract::app
