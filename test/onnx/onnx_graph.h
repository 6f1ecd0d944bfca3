#pragma once

#include "proto/onnx.pb.h"
#include "tract/tract.h"

namespace tract::test {

using OnnxAttributes = std::vector<onnx::pb::AttributeProto>;

/// Writes an ONNX model, or a body of one.
///
///     OnnxGraph().input("x", "N,3").node("Softmax", {"x"}, {"y"}, {onnx_int("axis", 1)}).output("y").file(13)
class OnnxGraph {
 public:
  /// `dims` such as "N,3".
  OnnxGraph& input(const std::string& name, const std::string& dims, Type type = Type::F32);
  OnnxGraph& constant(const std::string& name, const Tensor& value);
  /// Weights of f32 in another file.
  OnnxGraph& external(const std::string& name, const Shape& shape, const std::string& location, int64_t offset = 0);
  /// `op` may have a domain in front: "com.microsoft.Gelu".
  OnnxGraph& node(const std::string& op, const std::vector<std::string>& inputs,
                  const std::vector<std::string>& outputs, const OnnxAttributes& attributes = {});
  OnnxGraph& output(const std::string& name);

  onnx::pb::ModelProto model(int64_t opset) const;
  std::string file(int64_t opset) const { return model(opset).SerializeAsString(); }

  onnx::pb::GraphProto proto;
};

onnx::pb::AttributeProto onnx_int(const std::string& name, int64_t value);
onnx::pb::AttributeProto onnx_ints(const std::string& name, const Ints& values);
onnx::pb::AttributeProto onnx_float(const std::string& name, float value);
onnx::pb::AttributeProto onnx_floats(const std::string& name, const std::vector<float>& values);
onnx::pb::AttributeProto onnx_text(const std::string& name, const std::string& value);
onnx::pb::AttributeProto onnx_texts(const std::string& name, const std::vector<std::string>& values);
onnx::pb::AttributeProto onnx_body(const std::string& name, const OnnxGraph& body);

/// The outputs of an optimised run. It checks that the plain evaluation agrees.
Tensors run_onnx(const std::string& file, const Tensors& inputs);

}  // namespace tract::test
