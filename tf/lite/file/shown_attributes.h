#pragma once

#include "core/model/shown_attribute.h"
#include "tf/lite/file/subgraph.h"

namespace tract::lite {

/// An operator's options, and the quantisation of a node's outputs.
std::vector<ShownAttribute> shown_attributes(const Subgraph& subgraph, const LiteNode& node);

}  // namespace tract::lite
