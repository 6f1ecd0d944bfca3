#pragma once

#include "core/passes/pass.h"

namespace tract {

/// Gives bodies their facts and constants, takes constant branches, turns loops into scans, and moves work out of them.
Pass control_flow_pass();

}  // namespace tract
