#pragma once

#include "tf/graph/importer.h"

namespace tract::tf {

void register_all_families(Registry& registry);

}  // namespace tract::tf
