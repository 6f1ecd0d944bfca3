#include "tf/graph/export/exporter.h"

#include <algorithm>

#include "proto/graph.pb.h"
#include "tf/graph/files/tensor_proto.h"

namespace tract::tf {
namespace {

template <class Fill>
pb::AttrValue value_with(Fill fill) {
  pb::AttrValue value;
  fill(value);
  return value;
}

template <class T, class Append>
pb::AttrValue list_of(const std::vector<T>& items, Append append) {
  pb::AttrValue value;
  pb::AttrValue::ListValue& list = *value.mutable_list();
  for (const T& item : items) append(list, item);
  return value;
}

void encode_shape(const std::optional<Dims>& shape, pb::TensorShapeProto& proto) {
  if (!shape) return proto.set_unknown_rank(true);
  for (const Dim& dim : *shape) proto.add_dim()->set_size(dim.integer().value_or(-1));
}

}  // namespace

Attr::Attr(std::string key, const pb::AttrValue& value)
    : key(std::move(key)), value(std::make_shared<const pb::AttrValue>(value)) {}
Attr::Attr(std::string key, bool flag) : Attr(std::move(key), value_with([&](auto& v) { v.set_b(flag); })) {}
Attr::Attr(std::string key, int integer) : Attr(std::move(key), int64_t(integer)) {}
Attr::Attr(std::string key, int64_t integer) : Attr(std::move(key), value_with([&](auto& v) { v.set_i(integer); })) {}
Attr::Attr(std::string key, float real) : Attr(std::move(key), value_with([&](auto& v) { v.set_f(real); })) {}
Attr::Attr(std::string key, const char* text) : Attr(std::move(key), std::string(text)) {}
Attr::Attr(std::string key, const std::string& text)
    : Attr(std::move(key), value_with([&](auto& v) { v.set_s(text); })) {}
Attr::Attr(std::string key, Type type) : Attr(data_type(std::move(key), encode_type(type))) {}
Attr::Attr(std::string key, const Ints& integers)
    : Attr(std::move(key), list_of(integers, [](auto& list, int64_t item) { list.add_i(item); })) {}
Attr::Attr(std::string key, const std::vector<float>& reals)
    : Attr(std::move(key), list_of(reals, [](auto& list, float item) { list.add_f(item); })) {}
Attr::Attr(std::string key, const std::vector<std::string>& texts)
    : Attr(std::move(key), list_of(texts, [](auto& list, const auto& item) { list.add_s(item); })) {}

Attr Attr::data_type(std::string key, DataType type) {
  return {std::move(key), value_with([&](auto& v) { v.set_type(pb::DataType(type)); })};
}

Attr Attr::data_types(std::string key, const DataTypes& types) {
  return {std::move(key), list_of(types, [](auto& list, DataType item) { list.add_type(pb::DataType(item)); })};
}

Attr Attr::shape(std::string key, const std::optional<Dims>& shape) {
  return {std::move(key), value_with([&](auto& v) { encode_shape(shape, *v.mutable_shape()); })};
}

Attr Attr::shapes(std::string key, const std::vector<std::optional<Dims>>& shapes) {
  return {std::move(key), list_of(shapes, [](auto& list, const auto& item) { encode_shape(item, *list.add_shape()); })};
}

Attr Attr::function(std::string key, const std::string& name) {
  return {std::move(key), value_with([&](auto& v) { v.mutable_func()->set_name(name); })};
}

Attr Attr::functions(std::string key, const std::vector<std::string>& names) {
  return {std::move(key), list_of(names, [](auto& list, const auto& item) { list.add_func()->set_name(item); })};
}

Wire Writer::add(std::string_view op, Wires inputs, AttrList attrs) {
  return add_all(op, std::move(inputs), std::move(attrs)).at(0);
}

Wire Writer::scalar(Type type, double value) { return constant(Tensor::of<double>({}, {value}).cast(type)); }

Wire Writer::ints(const Ints& values) {
  const bool fits = std::ranges::all_of(values, [](int64_t value) { return value == int32_t(value); });
  return constant(Tensor::of<int64_t>({int64_t(values.size())}, values).cast(fits ? Type::I32 : Type::I64));
}

DataTypes Writer::data_types(const Wires& wires) const {
  DataTypes types;
  for (const Wire wire : wires) types.push_back(data_type(wire));
  return types;
}

const Exporters::Exporter* Exporters::find(const Op& op) const {
  const auto found = entries_.find(typeid(op));
  return found == entries_.end() ? nullptr : &found->second;
}

const Exporters::Exporter* Exporters::find_named(const std::string& name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : &found->second;
}

}  // namespace tract::tf
