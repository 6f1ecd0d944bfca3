#pragma once

#include <unordered_map>

#include "core/tensor/tensor.h"

namespace tract::tf {

/// A serialised `tf.train.Example`: named lists of strings, floats or integers. It points into the bytes.
class Example {
 public:
  /// The context of a SequenceExample is read in the same way.
  explicit Example(std::string_view bytes);

  /// A vector of that type, or no tensor if there is no such feature. A feature of another type is an Error.
  Tensor feature(std::string_view name, Type type) const;

 private:
  std::unordered_map<std::string_view, std::string_view> features_;
};

/// The feature lists of a serialised `tf.train.SequenceExample`. It points into the bytes.
class FeatureLists {
 public:
  explicit FeatureLists(std::string_view bytes);

  /// A vector of that type for each step, or nothing if there is no such list.
  std::optional<Tensors> steps(std::string_view name, Type type) const;

 private:
  std::unordered_map<std::string_view, std::string_view> lists_;
};

}  // namespace tract::tf
