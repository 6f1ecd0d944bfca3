#pragma once

#include <map>
#include <mutex>

#include "core/base/open_file.h"
#include "onnx/files/schema_fwd.h"

namespace tract::onnx {

/// The files beside a model that hold its weights. The model chooses their names, so none outside its folder is read.
class ExternalData {
 public:
  explicit ExternalData(std::string model_path) : model_path_(std::move(model_path)) {}

  static bool holds(const pb::TensorProto& tensor);
  /// The file that a tensor names. One outside the model's folder is an Error.
  std::string path_of(const pb::TensorProto& tensor) const;
  /// The bytes of a tensor that needs `size` of them.
  FileBytes read(const pb::TensorProto& tensor, size_t size) const;

 private:
  std::string model_path_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, OpenFile> files_;
};

}  // namespace tract::onnx
