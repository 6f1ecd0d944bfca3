#pragma once

#include "core/inspect/inspection.h"

namespace tract {

/// One thing that is not as it was.
struct Change {
  /// "op", "inputs", "shape", "weights", or an attribute's name.
  std::string subject;
  /// Empty where that model lacks it.
  std::string before, after;
  /// For values: how far they moved.
  std::string summary = {};
};

struct NodeDifference {
  enum class Kind { Removed, Added, Renamed, Changed };

  Kind kind;
  /// In the old model, unless it is added. In a body, it starts with the holder's name and the body's.
  std::string name, op;
  /// Of its first result.
  std::string fact;
  std::string new_name = {};
  std::vector<Change> changes = {};
  /// Whether only its result's type or shape is new, and that of one of its inputs is too.
  bool only_follows = false;
};

struct ModelDifference {
  bool is_empty() const { return interface.empty() && nodes.empty(); }

  /// Of the inputs, the outputs, the signatures and the assets.
  std::vector<Change> interface;
  /// In the old model's order, and then those that are added.
  std::vector<NodeDifference> nodes;
  int64_t unchanged = 0;
};

/// Compares the nodes that the outputs need, by name. One that has only a new name is recognised by its op, inputs
/// and contents.
ModelDifference difference_between(const Inspection& before, const Inspection& after);

}  // namespace tract
