#include "core/passes/pass.h"

namespace tract {

std::vector<Pass> codegen_passes() { return {}; }

}  // namespace tract
