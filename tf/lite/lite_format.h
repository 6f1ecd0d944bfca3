#pragma once

#include "core/model/format.h"

namespace tract::lite {

/// TFLite's FlatBuffers, float and quantised.
const Format& lite_format();

}  // namespace tract::lite
