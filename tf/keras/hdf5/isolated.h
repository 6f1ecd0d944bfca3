#pragma once

#include <optional>
#include <string>

#include "core/base/function_ref.h"

namespace tract::keras {

struct Allowance {
  unsigned cpu_seconds;
  size_t memory_bytes;
};

/// Runs `work` in a copy of this process, and gives its result or throws its Error. Nothing if it crashes or passes its
/// allowance. What it loads or corrupts stays in that copy.
std::optional<std::string> run_isolated(const Allowance& allowance, FunctionRef<std::string()> work);

/// For such work to call once it has loaded its libraries.
void forbid_opening_files();

}  // namespace tract::keras
