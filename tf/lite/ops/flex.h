#pragma once

#include "tf/lite/ops/operator.h"

// A Flex operator is a TensorFlow node that the converter could not translate.
namespace tract::lite {

inline bool is_flex(std::string_view op) { return op.starts_with("Flex"); }

Outlets import_flex(Operator& op);

}  // namespace tract::lite
