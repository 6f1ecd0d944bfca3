#pragma once

#include "core/graph/op.h"

namespace tract::onnx {

/// (target, shape of the input): the target of a Reshape, in which each 0 has become the input's size on that axis.
OpPtr reshape_target();

}  // namespace tract::onnx
