#pragma once

#include "core/graph/op.h"

namespace tract::ops {

/// (tensors...) -> `text`, with each `placeholder` replaced by a tensor as NumPy lays it out. Only the first and last
/// `edge_items` of each axis are shown, or all for -1.
OpPtr format_message(std::string text, std::string placeholder, int64_t edge_items);

}  // namespace tract::ops
