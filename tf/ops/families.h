#pragma once

#include "tf/importer.h"

namespace tract::tf {

void register_all_families(Registry& registry);

}  // namespace tract::tf
