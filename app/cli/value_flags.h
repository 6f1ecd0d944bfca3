#pragma once

#include "app/cli/flags.h"
#include "tract/inputs.h"

namespace tract::app {

void declare_flags(Flags& flags, ValueOptions& values);

}  // namespace tract::app
