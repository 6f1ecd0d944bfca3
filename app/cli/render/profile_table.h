#pragma once

#include "app/cli/command.h"
#include "tract/bench.h"

namespace tract::app {

struct ProfileView {
  ProfileView() = default;
  /// Once the model is open.
  explicit ProfileView(const Options& options);

  std::shared_ptr<const ShortNames> names;
  /// Whether every node has a line, and not only the slowest.
  bool shows_all = false;
  /// Whether the ops alone are shown, beside a listing that has the times of nodes and scopes.
  bool shows_only_ops = false;
};

/// Time and GFLOP/s by node, by scope and by op, the slowest first.
std::string profile_text(const Profile& profile, const ProfileView& view, const Style& style);

/// {"runs", "total_ms", "nodes", "scopes", "ops"}. The nodes are in running order.
Json profile_json(const Profile& profile, const ProfileView& view);

/// In the Trace Event format, which Perfetto and chrome://tracing open.
void write_trace(const std::string& path, const Profile& profile);

}  // namespace tract::app
