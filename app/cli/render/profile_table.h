#pragma once

#include "app/cli/command.h"
#include "tract/bench.h"

namespace tract::app {

/// Time and GFLOP/s by node, in running order, and then by op.
std::string profile_text(const Profile& profile, const Style& style);

/// {"runs", "total_ms", "nodes", "ops"}.
Json profile_json(const Profile& profile);

/// In the Trace Event format, which Perfetto and chrome://tracing open.
void write_trace(const std::string& path, const Profile& profile);

}  // namespace tract::app
