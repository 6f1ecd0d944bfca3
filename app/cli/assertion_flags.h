#pragma once

#include "app/cli/flags.h"
#include "tract/inspect.h"

namespace tract::app {

void declare_flags(Flags& flags, Assertions& assertions);

}  // namespace tract::app
