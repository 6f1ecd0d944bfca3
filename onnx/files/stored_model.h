#pragma once

#include <array>

#include "core/facts/fact.h"
#include "onnx/files/external_data.h"

namespace tract::onnx {

/// Whether the bytes begin as a model's do.
bool looks_like_onnx(std::string_view bytes);

/// A type that tract lacks is an Error that names it.
Type decode_type(int64_t data_type);
/// The type and the shape. Named dims become symbols.
Fact decode_fact(const pb::ValueInfoProto& value);
/// The standard's own domain has two spellings. This gives the empty one.
std::string_view canonical_domain(std::string_view domain);

/// A parsed model, whose large tensors still lie in its file.
class StoredModel {
 public:
  StoredModel(FileBytes bytes, const std::string& path);
  ~StoredModel();

  const pb::ModelProto& proto() const { return *proto_; }
  Tensor tensor(const pb::TensorProto& stored) const;
  /// As a dense one.
  Tensor tensor(const pb::SparseTensorProto& stored) const;
  /// The model's own function that a node calls, or null.
  const pb::FunctionProto* function_for(const pb::NodeProto& node) const;

  const ExternalData external_data;

 private:
  FileBytes bytes_;
  std::unique_ptr<pb::ModelProto> proto_;
  /// By domain, name and overload.
  std::map<std::array<std::string_view, 3>, const pb::FunctionProto*> functions_;
};

}  // namespace tract::onnx
