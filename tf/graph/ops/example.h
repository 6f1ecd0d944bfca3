#pragma once

#include <unordered_map>

#include "core/tensor/tensor.h"

namespace tract::tf {

/// A serialised `tf.train.Example`: named lists of strings, floats or integers. It points into the bytes.
class Example {
 public:
  explicit Example(std::string_view bytes);

  /// A vector of that type, or no tensor if there is no such feature. A feature of another type is an Error.
  Tensor feature(std::string_view name, Type type) const;

 private:
  std::unordered_map<std::string_view, std::string_view> features_;
};

}  // namespace tract::tf
