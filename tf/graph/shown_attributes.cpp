#include "tf/graph/shown_attributes.h"

#include <algorithm>
#include <array>

#include "core/base/error.h"
#include "proto/graph.pb.h"
#include "tf/graph/files/tensor_proto.h"

namespace tract::tf {
namespace {

using Value = AttributeValue::Element;

std::string type_text(int data_type) {
  try {
    return std::string(name_of(decode_type(data_type)));
  } catch (const Error&) {
    return fmt::format("type {}", data_type);
  }
}

std::string shape_text(const pb::TensorShapeProto& shape) {
  if (shape.unknown_rank()) return "[...]";
  Dims dims;
  for (const auto& dim : shape.dim()) dims.push_back(dim.size() < 0 ? Dim() : Dim(dim.size()));
  return to_string(dims);
}

std::string tensor_text(const pb::TensorProto& tensor) {
  return type_text(tensor.dtype()) + shape_text(tensor.tensor_shape());
}

std::vector<Value> values_of(const pb::AttrValue::ListValue& list) {
  std::vector<Value> values;
  for (const std::string& text : list.s()) values.emplace_back(text);
  for (const int64_t integer : list.i()) values.emplace_back(integer);
  for (const float real : list.f()) values.emplace_back(real);
  for (const bool flag : list.b()) values.emplace_back(flag);
  for (const int type : list.type()) values.emplace_back(type_text(type));
  for (const auto& shape : list.shape()) values.emplace_back(shape_text(shape));
  for (const auto& tensor : list.tensor()) values.emplace_back(tensor_text(tensor));
  for (const auto& function : list.func()) values.emplace_back(function.name());
  return values;
}

Value value_of(const pb::AttrValue& value) {
  switch (value.value_case()) {
    case pb::AttrValue::kI: return value.i();
    case pb::AttrValue::kF: return value.f();
    case pb::AttrValue::kB: return value.b();
    case pb::AttrValue::kType: return type_text(value.type());
    case pb::AttrValue::kShape: return shape_text(value.shape());
    case pb::AttrValue::kTensor: return tensor_text(value.tensor());
    case pb::AttrValue::kFunc: return value.func().name();
    case pb::AttrValue::kPlaceholder: return "$" + value.placeholder();
    default: return value.s();
  }
}

bool is_routine(const std::string& name, const AttributeValue& shown, const pb::AttrValue& value) {
  constexpr std::array<std::string_view, 14> kShownElsewhere = {"N",
                                                                "num",
                                                                "num_split",
                                                                "shape",
                                                                "value",
                                                                "use_cudnn_on_gpu",
                                                                "config_proto",
                                                                "output_shapes",
                                                                "parallel_iterations",
                                                                "exponential_avg_factor",
                                                                "shared_name",
                                                                "debug_name",
                                                                "validate_indices",
                                                                "read_only_resource_inputs"};
  if (name.starts_with('_') || std::ranges::count(kShownElsewhere, name)) return true;
  if (value.has_type() || value.list().type_size() > 0) return true;
  const auto is_usual = [&](const Value& element) {
    if (name == "strides" || name == "dilations") return element == Value(int64_t{1});
    if (name.ends_with("_mask") || name.starts_with("seed") || name == "batch_dims")
      return element == Value(int64_t{0});
    return element == Value(false) || element == Value(std::string()) || element == Value(std::string("NHWC"));
  };
  return std::ranges::all_of(shown.elements(), is_usual);
}

}  // namespace

std::vector<ShownAttribute> shown_attributes(const pb::NodeDef& node) {
  std::vector<ShownAttribute> attributes;
  attributes.reserve(node.attr_size());
  for (const pb::AttrEntry& entry : node.attr()) {
    const pb::AttrValue& value = entry.value();
    const AttributeValue shown = value.has_list() ? values_of(value.list()) : AttributeValue(value_of(value));
    attributes.push_back({entry.key(), shown, is_routine(entry.key(), shown, value)});
  }
  std::ranges::sort(attributes, {}, &ShownAttribute::name);
  return attributes;
}

}  // namespace tract::tf
