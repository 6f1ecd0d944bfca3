#pragma once

#include <functional>
#include <memory>

#include "core/tensor/tensor.h"

namespace tract {

/// Keeps tensors that are read seldom. All the inner tensors of a model take far more memory than a run of it, so after
/// the first few they go to a temporary file.
class TensorStore {
 public:
  TensorStore() = default;
  explicit TensorStore(size_t memory_bytes) : memory_left_(memory_bytes) {}

  /// The result gives the tensor back, and may outlive the store. The tensor may be a borrowed one.
  std::function<Tensor()> keep(const Tensor& tensor);

 private:
  class File;
  size_t memory_left_ = size_t{64} << 20;
  std::shared_ptr<File> file_;
};

}  // namespace tract
