#include "test/onnx/onnx_graph.h"

#include <algorithm>

#include "core/base/parse.h"
#include "test/support/catch.h"
#include "test/support/tensors.h"
#include "tract/format.h"

namespace tract::test {
namespace {

namespace pb = onnx::pb;

enum AttributeType { kFloat = 1, kInt, kString, kGraph = 5, kFloats, kInts, kStrings };

int data_type(Type type) {
  using enum Type;
  const std::vector types = {F32, U8, I8, U16, I16, I32, I64, String, Bool, F16, F64};
  return int(std::ranges::find(types, type) - types.begin()) + 1;
}

pb::AttributeProto named(const std::string& name, AttributeType type) {
  pb::AttributeProto attribute;
  attribute.set_name(name);
  attribute.set_type(type);
  return attribute;
}

pb::TensorProto& add_initializer(pb::GraphProto& graph, const std::string& name, Type type, const Shape& shape) {
  pb::TensorProto& tensor = *graph.add_initializer();
  tensor.set_name(name);
  tensor.set_data_type(data_type(type));
  for (const int64_t dim : shape) tensor.add_dims(dim);
  return tensor;
}

}  // namespace

OnnxGraph& OnnxGraph::input(const std::string& name, const std::string& dims, Type type) {
  pb::ValueInfoProto& input = *proto.add_input();
  input.set_name(name);
  pb::TypeProto::Tensor& tensor = *input.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(data_type(type));
  pb::TensorShapeProto& shape = *tensor.mutable_shape();
  for (const std::string& dim : split(dims, ',')) {
    if (dim.empty()) continue;
    std::isdigit(uint8_t(dim[0])) ? shape.add_dim()->set_dim_value(std::stoi(dim))
                                  : shape.add_dim()->set_dim_param(dim);
  }
  return *this;
}

OnnxGraph& OnnxGraph::constant(const std::string& name, const Tensor& value) {
  add_initializer(proto, name, value.type(), value.shape()).set_raw_data(value.data(), value.byte_size());
  return *this;
}

OnnxGraph& OnnxGraph::external(const std::string& name, const Shape& shape, const std::string& location,
                               int64_t offset) {
  pb::TensorProto& tensor = add_initializer(proto, name, Type::F32, shape);
  tensor.set_data_location(1);
  for (const auto& [key, value] : {std::pair{"location", location}, {"offset", std::to_string(offset)}}) {
    pb::StringStringEntryProto& entry = *tensor.add_external_data();
    entry.set_key(key);
    entry.set_value(value);
  }
  return *this;
}

OnnxGraph& OnnxGraph::node(const std::string& op, const std::vector<std::string>& inputs,
                           const std::vector<std::string>& outputs, const OnnxAttributes& attributes) {
  pb::NodeProto& node = *proto.add_node();
  const size_t dot = op.rfind('.');
  node.set_op_type(op.substr(dot + 1));
  if (dot != std::string::npos) node.set_domain(op.substr(0, dot));
  node.mutable_input()->Add(inputs.begin(), inputs.end());
  node.mutable_output()->Add(outputs.begin(), outputs.end());
  node.mutable_attribute()->Add(attributes.begin(), attributes.end());
  return *this;
}

OnnxGraph& OnnxGraph::output(const std::string& name) {
  proto.add_output()->set_name(name);
  return *this;
}

pb::ModelProto OnnxGraph::model(int64_t opset) const {
  pb::ModelProto model;
  model.set_ir_version(8);
  *model.mutable_graph() = proto;
  model.add_opset_import()->set_version(opset);
  return model;
}

pb::AttributeProto onnx_int(const std::string& name, int64_t value) {
  pb::AttributeProto attribute = named(name, kInt);
  attribute.set_i(value);
  return attribute;
}

pb::AttributeProto onnx_ints(const std::string& name, const Ints& values) {
  pb::AttributeProto attribute = named(name, kInts);
  attribute.mutable_ints()->Add(values.begin(), values.end());
  return attribute;
}

pb::AttributeProto onnx_float(const std::string& name, float value) {
  pb::AttributeProto attribute = named(name, kFloat);
  attribute.set_f(value);
  return attribute;
}

pb::AttributeProto onnx_floats(const std::string& name, const std::vector<float>& values) {
  pb::AttributeProto attribute = named(name, kFloats);
  attribute.mutable_floats()->Add(values.begin(), values.end());
  return attribute;
}

pb::AttributeProto onnx_text(const std::string& name, const std::string& value) {
  pb::AttributeProto attribute = named(name, kString);
  attribute.set_s(value);
  return attribute;
}

pb::AttributeProto onnx_texts(const std::string& name, const std::vector<std::string>& values) {
  pb::AttributeProto attribute = named(name, kStrings);
  attribute.mutable_strings()->Add(values.begin(), values.end());
  return attribute;
}

pb::AttributeProto onnx_body(const std::string& name, const OnnxGraph& body) {
  pb::AttributeProto attribute = named(name, kGraph);
  *attribute.mutable_g() = body.proto;
  return attribute;
}

Tensors run_onnx(const std::string& file, const Tensors& inputs) {
  const Model model(open_model_bytes({file}, "m.onnx"));
  RunOptions unoptimised;
  unoptimised.stage = Stage::Type;
  Context fast = model.optimise().start(), plain = model.optimise(unoptimised).start();
  const Tensors& wanted = plain.run(inputs);
  Tensors outputs;
  for (const Tensor& output : fast.run(inputs)) {
    CHECK(difference(output, wanted[outputs.size()]) == "");
    outputs.push_back(output.owned());
  }
  return outputs;
}

}  // namespace tract::test
