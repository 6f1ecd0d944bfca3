#pragma once

#include "core/control/region_op.h"
#include "core/passes/pass.h"

namespace tract::ops {

/// Null unless the node holds at least one graph.
const RegionOp* region_with_bodies(const Node& node);
/// False for a loop's condition, whose output is not the op's.
bool gives_results(const Node& node, size_t body);

/// The matched region op, taken apart to be changed and then put in its own place.
class BodyBuilder {
 public:
  enum class Role { Carried, Scanned, Invariant };

  explicit BodyBuilder(const Match& match);

  /// Adds a last argument of that role, and gives it as each body sees it.
  Outlets add_argument(const std::string& name, Outlet outer, Role role);
  /// The bodies must not need the others.
  void keep_arguments(const std::vector<bool>& kept);
  /// The others must be unread, or replaced in `patch`.
  void keep_outputs(const std::vector<bool>& kept);
  /// Completes `patch`, and gives the new outputs. The bodies may have gained some at the end.
  Outlets add_op();
  std::optional<Patch> finish() &&;

  Patch patch;
  std::vector<Graph> bodies;

 private:
  const Match& match_;
  RegionOp::Layout layout_;
  Outlets arguments_;
  /// The matched node's port for each output.
  std::vector<uint32_t> ports_;
};

}  // namespace tract::ops
