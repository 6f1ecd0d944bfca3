#pragma once

// The generated header takes long to compile, so only the files that read messages include it.
namespace tract::onnx::pb {

class AttributeProto;
class FunctionProto;
class GraphProto;
class ModelProto;
class NodeProto;
class SparseTensorProto;
class TensorProto;
class ValueInfoProto;

}  // namespace tract::onnx::pb
