#pragma once

#include "app/cli/flags.h"
#include "tract/inputs.h"

namespace tract::app {

struct ValueFlags : ValueOptions {
  /// That of `--op-seed`, or else that of `--seed`.
  std::optional<int64_t> op_seed;
};

void declare_flags(Flags& flags, ValueFlags& values);

}  // namespace tract::app
