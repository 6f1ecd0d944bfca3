#pragma once

#include "core/model/format.h"

namespace tract::onnx {

const Format& onnx_format();

}  // namespace tract::onnx
