#pragma once

#include "core/model/format.h"

namespace tract {

/// The formats that the library is built with. It is defined above them, in tf/formats.cpp.
std::vector<const Format*> builtin_formats();

}  // namespace tract
