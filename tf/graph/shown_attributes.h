#pragma once

#include "core/model/shown_attribute.h"
#include "tf/graph/schema_fwd.h"

namespace tract::tf {

/// By name. It takes whatever the file holds, and never fails.
std::vector<ShownAttribute> shown_attributes(const pb::NodeDef& node);

}  // namespace tract::tf
