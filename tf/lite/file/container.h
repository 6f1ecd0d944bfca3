#pragma once

#include "core/base/files.h"
#include "core/tensor/shape.h"
#include "proto/tflite_generated.h"
#include "tf/lite/file/flat.h"

namespace tract::lite {

bool is_tflite(std::string_view bytes);

/// A TFLite file whose FlatBuffer has been verified, and in which every index of a buffer, an operator code or an
/// operator's tensor is in range.
class Container {
 public:
  explicit Container(FileBytes bytes);

  const fb::Model& model() const { return *model_; }
  size_t subgraph_count() const { return length_of(model_->subgraphs()); }
  /// An index out of range is an Error.
  const fb::SubGraph& subgraph(int64_t index) const;
  /// A part of `file`. Empty for a tensor that is not constant.
  std::string_view buffer(uint32_t index) const;

  fb::BuiltinOperator code_of(const fb::Operator& op) const;
  /// "CONV_2D", or a custom operator's own name. Empty for a builtin operator that is newer than tract.
  std::string_view name_of(const fb::Operator& op) const;
  std::string_view custom_options(const fb::Operator& op) const;

  const FileBytes file;

 private:
  std::string_view outside_flatbuffer(uint64_t offset, uint64_t size) const;
  void check_indices() const;

  const fb::Model* model_ = nullptr;
};

/// An index out of range is an Error.
const fb::Tensor& tensor_at(const fb::SubGraph& subgraph, int64_t index);

/// The subgraphs that an operator runs each time: the parts of a branch or a loop, or a composite's body.
Ints bodies_of(const fb::Operator& op);

}  // namespace tract::lite
