#include "tf/graph/export/op_mapping.h"

#include <algorithm>

#include "tf/graph/export/op_signature.h"
#include "tf/graph/files/tensor_proto.h"
#include "tf/graph/importer.h"

namespace tract::tf {
namespace {

template <class T>
std::vector<T> elements_as(const AttributeValue& value) {
  std::vector<T> elements;
  for (const AttributeValue::Element& element : value.elements()) elements.push_back(std::get<T>(element));
  return elements;
}

Attr to_attr(const std::string& key, const AttributeValue& value) {
  if (!value.is_list()) {
    const auto scalar = [&]<class T>(const T& element) {
      return Attr(key, std::conditional_t<std::is_same_v<T, double>, float, T>(element));
    };
    return std::visit(scalar, value.elements()[0]);
  }
  if (value.elements().empty()) return {key, Ints()};
  const AttributeValue::Element& first = value.elements()[0];
  if (std::holds_alternative<int64_t>(first)) return {key, elements_as<int64_t>(value)};
  if (std::holds_alternative<float>(first)) return {key, elements_as<float>(value)};
  if (std::holds_alternative<std::string>(first)) return {key, elements_as<std::string>(value)};
  fail("its attribute '{}' is a kind of list that tract cannot write", key);
}

size_t position_of(const AttributeValue& value) {
  const AttributeValue::Element& element = value.elements().at(0);
  return std::holds_alternative<bool>(element) ? std::get<bool>(element) : size_t(std::get<int64_t>(element));
}

bool can_number(const std::vector<OpSignature::Argument>& arguments, size_t count) {
  const auto lists = size_t(std::ranges::count_if(arguments, &OpSignature::Argument::is_list));
  return lists > 0 ? count >= arguments.size() - lists : count == arguments.size();
}

bool applies(const OpMapping& mapping, const Export& e) {
  const OpSignature* signature = find_signature(mapping.written_as);
  return signature && can_number(signature->inputs, e.inputs.size()) &&
         can_number(signature->outputs, e.node.outputs.size()) &&
         std::ranges::all_of(mapping.rules, [&](const AttributeRule& rule) {
           return !rule.required || find_attribute(e, rule.name) == rule.required;
         });
}

Wires write_mapped(const OpMapping& mapping, const Export& e) {
  AttrList attrs = mapping.fixed;
  for (const auto& [name, value] : e.node.op->attributes()) {
    const auto rule = std::ranges::find(mapping.rules, name, &AttributeRule::name);
    if (rule == mapping.rules.end()) {
      const bool is_type = !value.is_list() && std::holds_alternative<Type>(value.elements()[0]);
      if (!is_type && !value.is_hidden()) attrs.push_back(to_attr(name, value));
    } else if (!rule->written_as.empty()) {
      attrs.push_back(
          to_attr(std::string(rule->written_as), rule->words.empty() ? value : rule->words.at(position_of(value))));
    }
  }
  return emit_typed(e, mapping.written_as, std::move(attrs));
}

}  // namespace

std::optional<AttributeValue> find_attribute(const Export& e, std::string_view name) {
  const Attributes attributes = e.node.op->attributes();
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  return found == attributes.end() ? std::nullopt : std::optional(found->value);
}

Ints ints_attribute(const Export& e, std::string_view name, Ints fallback) {
  const std::optional<AttributeValue> value = find_attribute(e, name);
  return value ? elements_as<int64_t>(*value) : std::move(fallback);
}

Wires emit_typed(const Export& e, std::string_view op, AttrList attrs) {
  const std::vector<OpSignature::Argument>& outputs = find_signature(op)->outputs;
  size_t port = 0;
  for (const OpSignature::Argument& output : outputs) {
    const std::optional<Type> type = port < e.node.outputs.size() ? e.output_fact(port).type : std::nullopt;
    // A default is left out, since older versions of TensorFlow may lack the attribute.
    if (!output.type_attr.empty() && type && encode_type(*type) != output.type &&
        std::ranges::count(attrs, output.type_attr, &Attr::key) == 0) {
      attrs.emplace_back(std::string(output.type_attr), *type);
    }
    port += output.is_list() ? e.node.outputs.size() + 1 - outputs.size() : 1;
  }
  return e.emit(op, std::move(attrs));
}

std::optional<Wires> export_by_mapping(const Export& e) {
  const std::string name = e.node.op->name();
  for (const OpMapping& mapping : op_mappings()) {
    if (mapping.name == name && applies(mapping, e)) return write_mapped(mapping, e);
  }
  const OpMapping namesake{name, name};
  return registry().find(name) && applies(namesake, e) ? std::optional(write_mapped(namesake, e)) : std::nullopt;
}

}  // namespace tract::tf
