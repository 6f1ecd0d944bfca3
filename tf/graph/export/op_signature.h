#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace tract::tf {

/// What TensorFlow's definition of an op says of its inputs and outputs. Files do not hold those definitions.
struct OpSignature {
  struct Argument {
    /// Of an output, as functions know it.
    std::string_view name;
    /// The attribute that holds its type, or its types if it is a mixed list.
    std::string_view type_attr;
    /// The DataType that it has without one.
    int type = 0;
    /// The attribute that holds the length of a list of one type.
    std::string_view count_attr;
    bool is_mixed_list = false;

    bool is_list() const { return is_mixed_list || !count_attr.empty(); }
  };

  std::vector<Argument> inputs, outputs;
  /// The first GraphDef version that may not use it.
  std::optional<int> retired_in;
};

/// Null for an op that is not TensorFlow's, or that only serves training.
const OpSignature* find_signature(std::string_view op);

}  // namespace tract::tf
